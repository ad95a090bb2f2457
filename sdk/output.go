package sdk

import (
	"fmt"
	"io"
	"strconv"
)

// batchSize keeps a batch in the processor's cache on its way to the host.
const batchSize = 128 << 10

// Output collects what a job emits. Each method copies its arguments, so the
// caller may reuse them at once.
type Output struct {
	w        io.Writer
	buf      []byte // a batch header, then records
	used     int
	err      error
	counters map[string]*int64
}

func newOutput(w io.Writer) *Output {
	_, err := io.WriteString(w, greeting)
	return &Output{w: w, buf: make([]byte, batchSize), used: headerSize, err: err, counters: map[string]*int64{}}
}

// Emit emits a record that prints as key<TAB>value.
func (o *Output) Emit(key, value []byte) {
	// A short key and value take a few stores in place.
	inline(func() {
		const shortKey, shortValue = 16, 32
		buf, at := o.buf, o.used
		keyRoom, valueRoom, bufRoom := shortKey-len(key), shortValue-len(value), len(buf)-at-(headerSize+shortKey+len("\t")+shortValue)
		if keyRoom|valueRoom|bufRoom < 0 || !canOverread(key, shortKey) || !canOverread(value, shortValue) {
			o.emit(key, value)
			return
		}
		size, tab := len(key)+len("\t")+len(value), at+headerSize+len(key)
		store(buf, at, uint64(len(key))|uint64(size)<<32)
		store(buf, at+8, load(key, 0))
		store(buf, at+16, load(key, 8))
		store(buf, tab, '\t')
		store(buf, tab+1, load(value, 0))
		store(buf, tab+9, load(value, 8))
		store(buf, tab+17, load(value, 16))
		store(buf, tab+25, load(value, 24))
		o.used = at + headerSize + size
	})
}

func (o *Output) emit(key, value []byte) {
	line := o.reserve(len(key), len(key)+len("\t")+len(value))
	copy(line, key)
	line[len(key)] = '\t'
	copy(line[len(key)+1:], value)
}

// EmitKey emits a record with no value, which prints as the key alone.
func (o *Output) EmitKey(key []byte) {
	copy(o.reserve(len(key), len(key)), key)
}

// EmitInt emits a record whose value is n, in decimal.
func (o *Output) EmitInt(key []byte, n int64) {
	// A short key with a small n, as in counting, takes four stores in place.
	inline(func() {
		const shortKey = 16
		buf, at := o.buf, o.used
		keyRoom, bufRoom := shortKey-len(key), len(buf)-at-(headerSize+shortKey+8)
		if uint64(keyRoom|bufRoom)>>63|uint64(n)/8 != 0 || !canOverread(key, shortKey) {
			o.emitInt(key, n)
			return
		}
		store(buf, at, uint64(len(key))|uint64(len(key)+len("\t0"))<<32)
		store(buf, at+8, load(key, 0))
		store(buf, at+16, load(key, 8))
		store(buf, at+8+len(key), '\t'|('0'+uint64(n))<<8)
		o.used = at + headerSize + len(key) + len("\t0")
	})
}

func (o *Output) emitInt(key []byte, n int64) {
	var digits [20]byte
	o.Emit(key, strconv.AppendInt(digits[:0], n, 10))
}

// Count adds n to the counter called name. The job's summary shows each
// counter's total over the tasks that counted.
func (o *Output) Count(name string, n int64) {
	total := o.counters[name]
	if total == nil {
		total = new(int64)
		o.counters[name] = total
	}
	*total += n
}

// reserve appends a record's header and returns the space for its line.
func (o *Output) reserve(keySize, size int) []byte {
	if len(o.buf)-o.used < headerSize+size {
		o.makeRoom(size)
	}
	record := o.buf[o.used : o.used+headerSize+size]
	o.used += len(record)
	le.PutUint64(record, uint64(keySize)|uint64(size)<<32)
	return record[headerSize:]
}

func (o *Output) makeRoom(size int) {
	o.flush()
	if need := 2*headerSize + size; need > len(o.buf) {
		o.buf = make([]byte, need)
	}
}

func (o *Output) flush() {
	if o.used > headerSize {
		o.send(kindRecords)
	}
}

// send writes the buffered records as one batch. An error is kept for close.
func (o *Output) send(kind uint32) {
	le.PutUint32(o.buf, kind)
	le.PutUint32(o.buf[4:], uint32(o.used-headerSize))
	if o.err == nil {
		_, o.err = o.w.Write(o.buf[:o.used])
	}
	o.used = headerSize
}

func (o *Output) close() error {
	o.flush()
	for name, total := range o.counters {
		o.EmitInt([]byte(name), *total)
		o.send(kindCounters)
	}
	o.send(kindEnd)
	if o.err != nil {
		return fmt.Errorf("write output: %w", o.err)
	}
	return nil
}
