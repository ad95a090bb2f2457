package peer

import (
	"io"
	"sync/atomic"
)

// Traffic is bytes that go from one node to another.
type Traffic struct {
	InRackBytes    int64 `json:"in_rack_bytes"`
	CrossRackBytes int64 `json:"cross_rack_bytes"`
}

// Less returns t without other.
func (t Traffic) Less(other Traffic) Traffic {
	return Traffic{t.InRackBytes - other.InRackBytes, t.CrossRackBytes - other.CrossRackBytes}
}

// A Meter counts what a node reads from others, as it arrives.
type Meter struct {
	Rack string // the node's own

	inRack, crossRack atomic.Int64
}

// Count returns a stream from p whose bytes are counted. A nil Meter counts nothing.
func (m *Meter) Count(p Peer, r io.ReadCloser) io.ReadCloser {
	switch {
	case m == nil:
		return r
	case p.Rack == m.Rack:
		return counted{r, &m.inRack}
	}
	return counted{r, &m.crossRack}
}

// Traffic returns the bytes so far.
func (m *Meter) Traffic() Traffic { return Traffic{m.inRack.Load(), m.crossRack.Load()} }

type counted struct {
	io.ReadCloser
	bytes *atomic.Int64
}

func (c counted) Read(p []byte) (int, error) {
	n, err := c.ReadCloser.Read(p)
	c.bytes.Add(int64(n))
	return n, err
}
