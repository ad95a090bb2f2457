package task

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/motley/motley/internal/plan"
	"github.com/motley/motley/internal/protocol"
	"github.com/motley/motley/internal/record"
	"github.com/motley/motley/internal/tuple"
)

// maxUnanswered is how much input a guest may leave unanswered. It is then given the
// end of its input, and a fresh guest gets the rest.
const maxUnanswered = 8 << 20

// An operator runs the program of a step, and holds it to its contract.
type operator struct {
	*attempt
	step plan.Step
	src  record.Source
	put  func(record.Batch) error

	given, kept []int // the places of those fields
	unread      record.Batch
	paused      bool // the guest has been given the end, and there is more
	ended       bool // it has read its input to the end
	offered     int  // lines, to this guest
	group       []byte
	taken       int64 // tuples, or a reduce's groups

	// pending has a record for each tuple or group that awaits its answer. The key is what a
	// filter or reducer must repeat, and the value what the result keeps.
	pending  record.Batch
	answered int // bytes of that

	printed checker

	// The files that a guest names are complete only once it has ended, so its lines are held. Each
	// tuple or group then gets a fresh guest, whose files no other can overwrite.
	holds bool

	fields         [][]byte
	line           []byte
	input, results record.Batch
}

// operate runs a step whose program is a guest.
func (a *attempt) operate(step plan.Step, src record.Source, put func(record.Batch) error) error {
	o := &operator{
		attempt: a, step: step, src: src, put: put, printed: checker{schema: step.Prints}, holds: step.Prints.Files() != nil,
		given: step.In.Places(slices.Concat(step.Keys, step.Reads)), kept: step.In.Places(step.Keeps),
	}
	for {
		if err := o.fill(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := o.runOnce(); err != nil {
			return err
		}
	}
}

// fill makes sure that there is unread input.
func (o *operator) fill() (err error) {
	if len(o.unread) == 0 {
		o.unread, err = o.src.Next()
	}
	return err
}

func (o *operator) runOnce() error {
	g := o.newGuest(o.step.Program)
	g.Args, g.Env = o.step.Args, append(g.Env, o.step.Env...)
	if o.step.In.Files() != nil {
		g.Named = o.files()
	}
	if o.holds {
		g.Collect = o.collect
	}
	o.paused, o.ended, o.offered = false, false, 0
	err := o.converse(g, o.step.Program, protocol.Map, record.SourceFunc(o.give), o.take)
	_, own := err.(guestError) //nolint:errorlint // that of another step is wrapped
	switch {
	case o.named != nil && o.named.err != nil: // which a guest may have ignored
		return o.named.err
	case own:
		return fmt.Errorf("%s: %w", o.step.Activity, err)
	case err != nil:
		return err
	}
	early := !o.ended
	if _, err := o.give(); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	switch {
	case len(o.pending) > o.answered && o.step.Operator != plan.FilterTuples:
		return o.breach("printed nothing for %s; it must read all of its input, and print one line for each %s", o.firstUnanswered(), o.unit())
	case early && o.offered > 1 && o.step.Operator != plan.MapTuples: // whose count of lines says enough
		return o.breach("ended before the end of its input; it must read all of that, or be given tuples: 1")
	}
	o.pending, o.answered = o.pending[:0], 0
	return o.flush()
}

func (o *operator) breach(format string, args ...any) error {
	return fmt.Errorf("%s: the %s %s %s", o.step.Activity, o.step.Operator, o.step.Program.Module.Name, fmt.Sprintf(format, args...))
}

func (o *operator) unit() string {
	if o.step.Operator == plan.ReduceTuples {
		return "group"
	}
	return "tuple"
}

func (o *operator) firstUnanswered() string {
	rest := o.pending[o.answered:]
	if o.step.Operator == plan.ReduceTuples {
		return fmt.Sprintf("the group %.200q", rest.First().Key())
	}
	return fmt.Sprintf("%d of the %d tuples that it was given", rest.Count(), o.taken)
}

// give returns the next lines for the guest.
func (o *operator) give() (_ record.Batch, err error) {
	defer func() { o.ended = err != nil }()
	if o.paused {
		return nil, io.EOF
	}
	if err := o.fill(); err != nil {
		return nil, err
	}
	if o.answered > len(o.pending)/2 {
		o.pending, o.answered = o.pending[:copy(o.pending, o.pending[o.answered:])], 0
	}
	for o.input = o.input[:0]; len(o.unread) > 0 && !o.paused; {
		r := o.unread.First()
		if o.paused = !o.offer(r.Line()); !o.paused {
			o.input, o.unread, o.offered = o.input.Append(o.line, 0), o.unread[len(r):], o.offered+1
		}
	}
	if len(o.input) == 0 {
		return nil, io.EOF
	}
	return o.input, nil
}

// offer sets o.line to what the guest sees of a tuple, unless a fresh guest must have it.
func (o *operator) offer(line []byte) bool {
	o.fields = tuple.Split(o.fields, line)
	o.line = o.line[:0]
	keySize := 0
	for i, place := range o.given {
		if i > 0 {
			o.line = append(o.line, '\t')
		}
		if o.step.In[place].Type == tuple.File {
			o.line = o.files().appendPath(o.line, o.fields[place])
		} else {
			o.line = append(o.line, o.fields[place]...)
		}
		if i < len(o.step.Keys) {
			keySize = len(o.line)
		}
	}
	switch key := o.line[:keySize]; {
	case o.step.Operator == plan.ReduceTuples && o.taken > 0 && bytes.Equal(key, o.group):
		return true
	case len(o.pending)-o.answered > maxUnanswered || o.holds && o.offered > 0:
		return false
	case o.step.Operator == plan.SplitTuples:
	case o.step.Operator == plan.ReduceTuples:
		o.group, o.pending = append(o.group[:0], key...), o.pending.Append(key, keySize)
	case o.step.Operator == plan.FilterTuples:
		o.pending = o.pending.AppendPair(o.line, line)
	default:
		size := len(o.line)
		o.line = tuple.AppendPicked(o.line, o.fields, o.kept)
		o.pending, o.line = o.pending.AppendPair(nil, o.line[size:]), o.line[:size]
	}
	o.taken++
	return true
}

// take turns what the guest prints into results.
func (o *operator) take(b record.Batch, _ int) error {
	for r := range b.All() {
		if err := o.takeLine(r.Line()); err != nil {
			return err
		}
	}
	if !o.holds {
		return o.flush()
	}
	if len(o.results) > record.MaxSize {
		return o.breach("printed more than 64 MiB of tuples that name files")
	}
	return nil
}

func (o *operator) next() (r record.Record, ok bool) {
	if ok = o.answered < len(o.pending); ok {
		r = o.pending[o.answered:].First()
		o.answered += len(r)
	}
	return r, ok
}

func (o *operator) takeLine(printed []byte) error {
	if o.step.Operator == plan.FilterTuples {
		printed = bytes.TrimSuffix(printed, []byte("\r"))
		for r, ok := o.next(); ok; r, ok = o.next() {
			if bytes.Equal(r.Key(), printed) {
				o.results = o.results.Append(r.Value(), 0)
				return nil
			}
		}
		return o.breach("printed %.200q; it may only repeat lines of its input, unchanged, once and in order", printed)
	}
	line, err := o.printed.check(printed)
	if err != nil {
		return o.breach("printed %.200q: %v", printed, err)
	}
	if o.step.Operator == plan.SplitTuples {
		o.results = o.results.Append(line, 0)
		return nil
	}
	switch r, ok := o.next(); {
	case !ok:
		return o.breach("printed %.200q, which is more than one line for each %s", printed, o.unit())
	case len(o.step.Keys) > 0 && !bytes.Equal(r.Key(), record.FirstFields(line, len(o.step.Keys))):
		return o.breach("printed %.200q for the group %.200q; it must print one line for each group, in order, that starts with the key", printed, r.Key())
	case len(o.kept) > 0:
		o.results = o.results.AppendParts(r.Value(), []byte("\t"), line)
	default:
		o.results = o.results.Append(line, 0)
	}
	return nil
}

// collect replaces each path that the guest has printed by the name of its file.
func (o *operator) collect(tmp fs.FS) error {
	held, names := o.results, map[string][]byte{}
	o.results = nil
	for r := range held.All() {
		o.fields = tuple.Split(o.fields, r.Line())
		for i, f := range o.step.Prints {
			field := &o.fields[len(o.kept)+i]
			if f.Type != tuple.File || len(*field) == 0 {
				continue
			}
			if names[string(*field)] == nil {
				name, err := o.files().adopt(tmp, string(tuple.Unescape(*field)))
				if err != nil {
					return passedOn{fmt.Errorf("%w: %w", o.breach("printed %.200q as its %s", *field, f.Name), err)}
				}
				names[string(*field)] = tuple.AppendEscaped(nil, []byte(name))
			}
			*field = names[string(*field)]
		}
		o.results = o.results.Append(bytes.Join(o.fields, []byte("\t")), 0)
	}
	return nil
}

func (o *operator) flush() error {
	results := o.results
	o.results = o.results[:0]
	return o.put(results)
}
