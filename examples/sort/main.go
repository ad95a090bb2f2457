// Sort puts lines in byte order, as LC_ALL=C sort does.
package main

import "github.com/motley/motley/sdk"

var job = sdk.Job{
	Map: func(line []byte, out *sdk.Output) error {
		out.EmitKey(line)
		return nil
	},
	Sorted: true,
}

func main() { sdk.Main(job) }
