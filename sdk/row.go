package sdk

import "fmt"

// A Row holds the fields that a job's Columns name, without quotes or escapes.
type Row struct {
	names  []string
	fields [][]byte
}

// Get returns a field by its name. It panics if that is not among the job's Columns.
func (r *Row) Get(name string) []byte {
	for i, column := range r.names {
		if column == name {
			return r.fields[i]
		}
	}
	panic("the job's Columns do not include " + name)
}

// At returns a field by its place among the job's Columns, which is quicker.
func (r *Row) At(index int) []byte { return r.fields[index] }

func (r *Row) mapEach(batch []byte, mapRow func(*Row, *Output) error, out *Output) error {
	for len(batch) > 0 {
		for i := range r.fields {
			end := headerSize + int(le.Uint32(batch[4:]))
			r.fields[i], batch = batch[headerSize:end:end], batch[end:]
		}
		if err := mapRow(r, out); err != nil {
			return fmt.Errorf("map of %.200q: %w", r.fields, err)
		}
	}
	return nil
}
