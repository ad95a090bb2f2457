package builtin

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/motley/motley/internal/record"
)

// A joiner gives each combination of one value from every input. It holds the values
// of all inputs but the largest, which come last and pass straight through.
type joiner struct {
	Task
	held      []record.Batch // by input; the line of each is what followed its tag
	size      int
	matched   bool
	rests     [][]byte // of the combination being made
	unmatched []string // names of counters
}

func newJoiner(t Task) *joiner {
	j := &joiner{Task: t, held: make([]record.Batch, len(t.Tags)), rests: make([][]byte, len(t.Tags))}
	for _, tag := range t.Tags {
		j.unmatched = append(j.unmatched, "unmatched."+tag)
	}
	return j
}

func (j *joiner) add(rec record.Record, out *output) error {
	tag, _, _ := bytes.Cut(rec.Value(), tab)
	from, rest := slices.IndexFunc(j.Tags, func(t string) bool { return t == string(tag) }), rec.Value()[len(tag):]
	if from != j.Largest {
		if j.held[from], j.size = j.held[from].Append(rest, 0), j.size+record.HeaderSize+len(rest); j.size > j.BufferBytes {
			return fmt.Errorf("join: the key %.200q has more than %s of records outside the largest input; raise --buffer", rec.Key(), humanize.IBytes(uint64(j.BufferBytes)))
		}
		return nil
	}
	j.rests[from] = rest
	if j.combine(0, rec.Key(), out); !j.matched {
		j.Count(j.unmatched[from], 1)
	}
	return out.err
}

// combine chooses a value from each input from the given one on.
func (j *joiner) combine(from int, key []byte, out *output) {
	switch from {
	case len(j.held):
		out.Batch, j.matched = out.AppendParts(key, j.rests...), true
		out.flushIfFull()
	case j.Largest:
		j.combine(from+1, key, out)
	default:
		for r := range j.held[from].All() {
			j.rests[from] = r.Line()
			j.combine(from+1, key, out)
		}
	}
}

func (j *joiner) end([]byte, *output) {
	for from, held := range j.held {
		if j.held[from] = held[:0]; !j.matched && len(held) > 0 {
			j.Count(j.unmatched[from], held.Count())
		}
	}
	j.size, j.matched = 0, false
}
