// Access-log sums up a web server's log, in the common or the combined format. For each
// hour it prints the requests, the server errors and the bytes sent:
//
//	motley run ./examples/access-log -i logs/ --skip-bad-records 100
package main

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/motley/motley/sdk"
)

const hour = "02/Jan/2006:15"

type totals struct{ requests, errors, bytes int64 }

// A task sees few hours, so it adds them up itself.
var hours = map[string]*totals{}

// A line reads: HOST - USER [10/Oct/2026:13:55:36 +0200] "GET /a HTTP/1.1" 200 2326 ...
func parse(line []byte, _ *sdk.Output) error {
	_, stamp, _ := bytes.Cut(line, []byte("["))
	_, reply, found := bytes.Cut(bytes.ReplaceAll(stamp, []byte(`\"`), nil), []byte(`" `))
	if !found || len(stamp) < len(hour) {
		return errors.New("not a line of an access log")
	}
	t := hours[string(stamp[:len(hour)])]
	if t == nil {
		if _, err := time.Parse(hour, string(stamp[:len(hour)])); err != nil {
			return err
		}
		t = new(totals)
		hours[string(stamp[:len(hour)])] = t
	}
	if t.requests++; bytes.HasPrefix(reply, []byte("5")) {
		t.errors++
	}
	size, _ := sdk.Field(reply, ' ', 1)
	n, _ := strconv.ParseInt(string(size), 10, 64) // a dash stands for none
	t.bytes += n
	return nil
}

func emitHours(out *sdk.Output) error {
	for _, text := range slices.Sorted(maps.Keys(hours)) {
		start, _ := time.Parse(hour, text) // parse has checked it
		t, key := hours[text], start.Format("2006-01-02 15h")
		out.EmitInt(fmt.Append(nil, key, "\trequests"), t.requests)
		out.EmitInt(fmt.Append(nil, key, "\terrors"), t.errors)
		out.EmitInt(fmt.Append(nil, key, "\tbytes"), t.bytes)
	}
	return nil
}

func main() { sdk.Main(sdk.Job{Map: parse, AfterMap: emitHours, Reduce: sdk.Sum, Sorted: true}) }
