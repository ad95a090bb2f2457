// Group-by counts the rows of CSV or JSON Lines by one column, or adds up another:
//
//	motley run ./examples/group-by -i events.jsonl -- type
//	motley run ./examples/group-by -i sales.csv -- city amount
package main

import (
	"log"
	"os"

	"github.com/motley/motley/sdk"
)

func count(row *sdk.Row, out *sdk.Output) error {
	out.EmitInt(row.At(0), 1)
	return nil
}

func add(row *sdk.Row, out *sdk.Output) error {
	out.Emit(row.At(0), row.At(1))
	return nil
}

func main() {
	job := sdk.Job{Columns: os.Args[1:], Reduce: sdk.Sum}
	switch len(job.Columns) {
	case 1:
		job.MapRow = count
	case 2:
		job.MapRow = add
	default:
		log.SetFlags(0)
		log.Fatal("group-by needs a column after --, and perhaps another to add up")
	}
	sdk.Main(job)
}
