package record

import "bytes"

// AppendText appends the lines of b to dst, each with an LF.
func AppendText(dst []byte, b Batch) []byte {
	for r := range b.All() {
		dst = append(append(dst, r.Line()...), '\n')
	}
	return dst
}

// AppendTextWith returns an AppendText that writes separator between key and value.
func AppendTextWith(separator string) func([]byte, Batch) []byte {
	if separator == "" || separator == "\t" {
		return AppendText
	}
	return func(dst []byte, b Batch) []byte {
		for r := range b.All() {
			dst = append(append(append(append(dst, r.Key()...), separator...), r.Value()...), '\n')
		}
		return dst
	}
}

// FirstFields returns the first n tab-separated fields of line, or all of line
// if it has no more. An n of 0 also means all of line.
func FirstFields(line []byte, n int) []byte {
	for at := 0; n > 0; n-- {
		tab := bytes.IndexByte(line[at:], '\t')
		if tab < 0 {
			break
		}
		if n == 1 {
			return line[:at+tab]
		}
		at += tab + 1
	}
	return line
}

// A TextWriter cuts a filter's output into records: LF ends one, and its first
// fields are its key.
type TextWriter struct {
	// Separator, if set, is what separates fields in place of a tab. Every record then has
	// a value, if only an empty one, and CRLF ends a line too.
	Separator []byte

	put       func(Batch) error
	keyFields int
	partial   []byte // a line that has not ended yet
	batch     Batch
}

// NewTextWriter returns a TextWriter that gives its records to put.
func NewTextWriter(keyFields int, put func(Batch) error) *TextWriter {
	return &TextWriter{put: put, keyFields: keyFields}
}

// Write passes on each line that p completes.
func (w *TextWriter) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		line, after, ended := bytes.Cut(rest, []byte{'\n'})
		if len(w.partial)+len(line) > MaxSize {
			return 0, ErrTooLong
		}
		if len(w.partial) > 0 || !ended {
			w.partial = append(w.partial, line...)
			line = w.partial
		}
		if !ended {
			break
		}
		w.add(line)
		if len(w.batch) >= BatchSize {
			if err := w.flush(); err != nil {
				return 0, err
			}
		}
		rest = after
	}
	return len(p), w.flush()
}

// Close passes on a last line that has no LF.
func (w *TextWriter) Close() error {
	if len(w.partial) > 0 {
		w.add(w.partial)
	}
	return w.flush()
}

func (w *TextWriter) add(line []byte) {
	if w.partial = w.partial[:0]; w.Separator == nil {
		w.batch = w.batch.Append(line, len(FirstFields(line, w.keyFields)))
		return
	}
	line = bytes.TrimSuffix(line, []byte("\r"))
	end, value := 0, line
	for range w.keyFields {
		i := bytes.Index(value, w.Separator)
		if i < 0 {
			end, value = len(line), nil
			break
		}
		end, value = len(line)-len(value)+i, value[i+len(w.Separator):]
	}
	w.batch = w.batch.AppendPair(line[:end], value)
}

func (w *TextWriter) flush() error {
	if len(w.batch) == 0 {
		return nil
	}
	b := w.batch
	w.batch = w.batch[:0]
	return w.put(b)
}
