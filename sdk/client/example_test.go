package client_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/motley/motley/sdk/client"
)

// The client is tested against real clusters, through the motley command.

func Example() {
	ctx := context.Background()
	c, err := client.New(os.Getenv("MOTLEY_TOKEN"))
	if err != nil {
		log.Fatal(err)
	}
	if _, err := c.Put(ctx, "sales", "/sales", client.PutOptions{Policy: "rs-3-2"}); err != nil {
		log.Fatal(err)
	}
	job, err := c.Submit(ctx, client.JobSpec{Inputs: []client.Source{{Path: "/sales"}}, Reduce: client.Program{Builtin: "sum"}, Output: "/totals"})
	if err == nil {
		job, err = c.Wait(ctx, job.ID, nil)
	}
	fmt.Println(job.State, err)
}

func ExampleNew() {
	_, err := client.New("motley1_cut")
	fmt.Println(err)
	// Output: the token is cut short or mistyped
}
