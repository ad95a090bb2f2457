// Join gives every customer the number of their orders and what those came to, even
// if they have none. The built-in join would leave such customers out.
//
//	motley run ./examples/join --tag customer -i customers.csv --columns id,name \
//		--tag order -i orders.jsonl --columns customer,cents
package main

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/motley/motley/sdk"
)

func byCustomer(row *sdk.Row, out *sdk.Output) error {
	out.Emit(row.Get("id"), row.Get("value"))
	return nil
}

// Each value starts with the tag of its input.
func total(id []byte, values *sdk.Values, out *sdk.Output) error {
	var name []byte
	var orders, cents int64
	for tagged := range values.All() {
		tag, value, _ := bytes.Cut(tagged, []byte("\t"))
		if string(tag) == "customer" {
			name = append([]byte{}, value...)
			continue
		}
		n, err := strconv.ParseInt(string(value), 10, 64)
		if err != nil {
			return err
		}
		orders, cents = orders+1, cents+n
	}
	if name == nil {
		out.Count("orders with no customer", orders)
		return nil
	}
	out.Emit(id, fmt.Appendf(name, "\t%d\t%d", orders, cents))
	return nil
}

func main() {
	sdk.Main(sdk.Job{Columns: []string{"id", "value"}, MapRow: byCustomer, Reduce: sdk.ReduceFunc(total)})
}
