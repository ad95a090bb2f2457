// Package backup keeps a catalog from being lost with its manager. A backup is a snapshot
// and then any entries of the journal, encrypted under the cluster's key. One form serves
// as an admin's file, as the copies on nodes, and to bring another manager up to date.
package backup

import (
	"bufio"
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/motley/motley/internal/auth"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/manager/journal"
)

// A backup is a line of text, and then frames. Each is its length, and its content
// compressed and sealed. The seal covers the line and the frame's offset.
const (
	headerFormat  = "motley-backup %d %s %s\n" // the version, the cluster and a salt
	formatVersion = 1
	lengthSize    = 4
)

var le = binary.LittleEndian

// A Stamp says how much of a cluster's past a backup has.
type Stamp struct {
	Era      int64
	Position journal.Position
	Time     time.Time
}

// A frame has pages of the snapshot, or else a stamp. The first stamp ends the snapshot,
// and each later one comes with an entry.
type frame struct {
	Pages []byte `cbor:",omitempty"`
	Stamp *Stamp `cbor:",omitempty"`
	Entry []byte `cbor:",omitempty"`
}

// A seal is what the writer and the reader of one backup share.
type seal struct {
	aead   cipher.AEAD
	offset int64
}

func newSeal(key auth.Key, header string) seal {
	block, _ := aes.NewCipher(key.Secret(header))  // the size is right
	aead, _ := cipher.NewGCMWithRandomNonce(block) // and the cipher
	return seal{aead, int64(len(header))}
}

func (s *seal) place() []byte { return le.AppendUint64(nil, uint64(s.offset)) }

type writer struct {
	seal
	w io.Writer
}

func newWriter(w io.Writer, key auth.Key) (*writer, error) {
	header := fmt.Sprintf(headerFormat, formatVersion, key.Cluster(), rand.Text())
	_, err := io.WriteString(w, header)
	return &writer{newSeal(key, header), w}, err
}

func (w *writer) write(f frame) error {
	data := w.aead.Seal(make([]byte, lengthSize), nil, s2.EncodeBetter(nil, wire.Encode(f)), w.place())
	le.PutUint32(data, uint32(len(data)-lengthSize))
	w.offset += int64(len(data))
	_, err := w.w.Write(data)
	return err
}

type reader struct {
	seal
	r *bufio.Reader
}

var (
	errNotABackup = errors.New("it is not a Motley backup")
	errBroken     = errors.New("it is damaged or cut short")
)

func newReader(r io.Reader, key auth.Key) (*reader, error) {
	buffered := bufio.NewReader(r)
	header, _ := buffered.ReadSlice('\n') // what is missing will not scan
	var version int
	var cluster auth.Cluster
	var salt string
	switch n, _ := fmt.Sscanf(string(header), headerFormat, &version, &cluster, &salt); {
	case n > 0 && version != formatVersion:
		return nil, fmt.Errorf("it has format version %d, and this Motley reads version %d", version, formatVersion)
	case n < 3:
		return nil, errNotABackup
	case cluster != key.Cluster():
		return nil, errors.New("it is of another cluster than the recovery key")
	}
	return &reader{newSeal(key, string(header)), buffered}, nil
}

// read returns io.EOF only between frames.
func (r *reader) read() (f frame, err error) {
	var length uint32
	var sealed bytes.Buffer // which grows with what there is, not with what a damaged length says
	if err = binary.Read(r.r, le, &length); errors.Is(err, io.EOF) {
		return f, err
	} else if err == nil {
		_, err = io.CopyN(&sealed, r.r, int64(length))
	}
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return f, err
	}
	data, err := r.aead.Open(nil, nil, sealed.Bytes(), r.place())
	if err != nil {
		return f, fmt.Errorf("%w at byte %d", errBroken, r.offset)
	}
	r.offset += lengthSize + int64(length)
	if data, err = s2.Decode(nil, data); err == nil {
		err = wire.Decode(data, &f)
	}
	return f, err
}
