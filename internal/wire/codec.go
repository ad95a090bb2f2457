// Package wire defines the messages between a manager and its agents.
//
// NATS delivers a message at most once, so each is safe to repeat or to lose.
// None grows with the product of two stages' task counts.
package wire

import (
	"fmt"
	"io"

	"github.com/fxamacker/cbor/v2"
)

const (
	// version is the first byte of every message.
	version = 1

	// MaxMessageBytes is the size of the largest message.
	MaxMessageBytes = 8 << 20
)

// Messages are CBOR rather than JSON, which would alter any file name, argument
// or log that is not valid UTF-8.
var (
	encoding = must(cbor.EncOptions{String: cbor.StringToByteString, Time: cbor.TimeUnixMicro}.EncMode())
	decoding = must(cbor.DecOptions{ByteStringToString: cbor.ByteStringToStringAllowed, FieldNameByteString: cbor.FieldNameByteStringAllowed, MaxArrayElements: 1 << 24}.DecMode())
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A Message is anything that is sent by itself.
type Message interface {
	Update | Order | OutputsQuery | OutputsPage | Request | Grant | Chore | Receipt | Directory
}

// Marshal encodes a message.
func Marshal[M Message](m M) []byte { return Encode(m) }

// Unmarshal decodes what Marshal made.
func Unmarshal[M Message](data []byte) (m M, err error) {
	err = Decode(data, &m)
	return m, err
}

// Encode encodes any plain data as a message is.
func Encode(v any) []byte { return append([]byte{version}, must(encoding.Marshal(v))...) }

// Decode decodes what Encode made.
func Decode(data []byte, v any) error {
	if len(data) == 0 || data[0] != version {
		return fmt.Errorf("message is not of version %d", version)
	}
	return decoding.Unmarshal(data[1:], v)
}

// A Pipe carries values between two processes of the same program.
type Pipe struct {
	*cbor.Decoder
	*cbor.Encoder
}

// NewPipe returns a Pipe that decodes from r and encodes to w.
func NewPipe(r io.Reader, w io.Writer) Pipe {
	return Pipe{decoding.NewDecoder(r), encoding.NewEncoder(w)}
}
