// Grep keeps the lines that contain the text given as its argument:
//
//	motley run ./examples/grep -i logs -- 'connection reset'
package main

import (
	"log"
	"os"

	"github.com/motley/motley/sdk"
)

func grep(text []byte) sdk.Job {
	return sdk.Job{
		Map: func(line []byte, out *sdk.Output) error {
			if sdk.Contains(line, text) {
				out.EmitKey(line)
			}
			return nil
		},
	}
}

func main() {
	if len(os.Args) != 2 {
		log.SetFlags(0)
		log.Fatal("grep needs one argument after --: the text to find")
	}
	sdk.Main(grep([]byte(os.Args[1])))
}
