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
	encoding = must(cbor.EncOptions{String: cbor.StringToByteString}.EncMode())
	decoding = must(cbor.DecOptions{ByteStringToString: cbor.ByteStringToStringAllowed, FieldNameByteString: cbor.FieldNameByteStringAllowed, MaxArrayElements: 1 << 24}.DecMode())
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Marshal encodes one of this package's messages.
func Marshal[M Update | Order | OutputsQuery | OutputsPage](m M) []byte {
	return append([]byte{version}, must(encoding.Marshal(m))...)
}

// Unmarshal decodes what Marshal made.
func Unmarshal[M Update | Order | OutputsQuery | OutputsPage](data []byte) (M, error) {
	var m M
	if len(data) == 0 || data[0] != version {
		return m, fmt.Errorf("message is not of version %d", version)
	}
	err := decoding.Unmarshal(data[1:], &m)
	return m, err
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
