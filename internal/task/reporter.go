package task

import (
	"bytes"
	"strconv"
)

// A reporter takes a guest's standard error. As Hadoop Streaming does, it obeys the lines
// that read reporter:counter:GROUP,NAME,N or reporter:status:TEXT. It logs the rest.
type reporter struct {
	stats  *Stats
	log    func([]byte)
	report func(status string)
	line   []byte // the start of a line that may yet be a report
	plain  bool   // the current line is not
}

var reportPrefix = []byte("reporter:")

func (r *reporter) Write(p []byte) (int, error) {
	for text := range bytes.Lines(p) {
		ended := text[len(text)-1] == '\n'
		if r.plain {
			r.log(text)
			r.plain = !ended
			continue
		}
		r.line = append(r.line, text...)
		n := min(len(r.line), len(reportPrefix))
		if !bytes.Equal(r.line[:n], reportPrefix[:n]) || len(r.line) > 2*maxCounterName {
			r.log(r.line)
			r.line, r.plain = r.line[:0], !ended
		} else if ended {
			if err := r.Close(); err != nil {
				return 0, err
			}
		}
	}
	return len(p), nil
}

// Close ends the current line.
func (r *reporter) Close() error {
	line := r.line
	r.line = r.line[:0]
	if status, isStatus := bytes.CutPrefix(line, []byte("reporter:status:")); isStatus {
		r.stats.Status = string(bytes.TrimSpace(status))
		r.report(r.stats.Status)
		return nil
	}
	report, isCounter := bytes.CutPrefix(bytes.TrimSpace(line), []byte("reporter:counter:"))
	fields := bytes.Split(report, []byte(","))
	n, err := strconv.ParseInt(string(bytes.TrimSpace(fields[len(fields)-1])), 10, 64)
	if isCounter && len(fields) == 3 && err == nil {
		r.report("")
		return r.stats.count(string(fields[0])+"."+string(fields[1]), n)
	}
	r.log(line)
	return nil
}
