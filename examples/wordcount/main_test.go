package main

import (
	"testing"

	"github.com/motley/motley/sdk/sdktest"
)

func TestWordCount(t *testing.T) {
	result, err := sdktest.Run(job, "To be\tor not\nto be\n")
	if want := "To\t1\nbe\t2\nnot\t1\nor\t1\nto\t1\n"; result.Output != want || err != nil {
		t.Errorf("got %q, %v; want %q", result.Output, err, want)
	}
}
