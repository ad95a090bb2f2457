package sdk

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
)

func (j Job) describe(out *Output) error {
	switch {
	case (j.MapRow == nil) != (len(j.Columns) == 0) || j.MapRow != nil && j.Map != nil:
		return errors.New("a job has either Map, or MapRow and Columns")
	case j.Map == nil && j.MapRow == nil && j.AfterMap == nil:
		return errors.New("the job has no Map function")
	}
	for _, column := range j.Columns {
		out.Emit([]byte("column"), []byte(column))
	}
	out.Emit([]byte("format"), []byte(j.Format))
	if j.Combine != nil {
		out.Emit([]byte("combine"), []byte(j.Combine.name()))
	}
	if j.Reduce != nil {
		out.Emit([]byte("reduce"), []byte(j.Reduce.name()))
	}
	out.Emit([]byte("sorted"), strconv.AppendBool(nil, j.Sorted))
	out.Emit([]byte("sort-values"), strconv.AppendBool(nil, j.SortValues))
	out.Emit([]byte("numeric"), strconv.AppendBool(nil, j.Numeric))
	out.Emit([]byte("reverse"), strconv.AppendBool(nil, j.Reverse))
	out.EmitInt([]byte("partition-fields"), int64(j.PartitionFields))
	return nil
}

func (j Job) runMap(in *input, out *Output) error {
	row := &Row{names: j.Columns, fields: make([][]byte, len(j.Columns))}
	for in.fill() {
		if j.MapRow != nil {
			if err := row.mapEach(in.batch, j.MapRow, out); err != nil {
				return err
			}
			continue
		}
		if j.Map == nil {
			return errors.New("the job has input but no Map function")
		}
		for batch := in.batch; len(batch) > 0; {
			end := headerSize + int(le.Uint32(batch[4:]))
			line := batch[headerSize:end:end]
			if err := j.Map(line, out); err != nil {
				return fmt.Errorf("map of %.200q: %w", line, err)
			}
			batch = batch[end:]
		}
	}
	if j.AfterMap == nil || in.err != nil {
		return in.err
	}
	return j.AfterMap(out)
}

func runReduce(reducer Reducer, in *input, out *Output) error {
	reduce, ok := reducer.(ReduceFunc)
	if !ok {
		return errors.New("the job has no function for this phase")
	}
	values := &Values{in: in}
	for values.nextKey() {
		err := reduce(slices.Clip(values.key), values, out)
		if values.err != nil {
			err = values.err
		}
		if err != nil {
			return fmt.Errorf("reduce of key %.200q: %w", values.key, err)
		}
	}
	return nil
}
