package input

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// maxZstdWindow is the most that the zstd command, too, accepts unasked.
const maxZstdWindow = 128 << 20

var decompressors = map[string]func(io.Reader) (io.Reader, error){
	".gz":  func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) },
	".bz2": func(r io.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil },
	".zst": func(r io.Reader) (io.Reader, error) {
		// With no concurrency the decoder starts no goroutine, and needs no closing.
		return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
	},
}

// unreadable are the packed formats that would otherwise be taken for text.
var unreadable = []string{".xz", ".zip", ".7z", ".lz4", ".lzo", ".snappy", ".deflate", ".tgz", ".xlsx", ".parquet"}

func (f File) extension() string { return strings.ToLower(filepath.Ext(f.Name)) }

func (f File) compressed() bool { return decompressors[f.extension()] != nil }

// decompress returns the contents of a compressed file.
func (f File) decompress(raw io.Reader) (io.Reader, error) {
	r, err := decompressors[f.extension()](bufio.NewReaderSize(raw, int(min(f.Size, readSize))))
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return nil, f.damaged(err)
	}
	return r, nil
}

func (f File) damaged(cause error) error {
	return fmt.Errorf("damaged %s file: %w", f.extension(), cause)
}

// A damageReporter says of any failure that the file is damaged.
type damageReporter struct {
	io.Reader
	file File
}

func (r damageReporter) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if ignoreEOF(err) != nil {
		err = r.file.damaged(err)
	}
	return n, err
}

// A mark is a byte-order mark. A nil encoding stands for UTF-8.
type mark struct {
	bytes    string
	encoding encoding.Encoding
}

const maxMarkSize = 4

// UTF-32 comes first because one of its marks starts with one of UTF-16's.
var marks = []mark{
	{"\xef\xbb\xbf", nil},
	{"\xff\xfe\x00\x00", utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)},
	{"\x00\x00\xfe\xff", utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)},
	{"\xff\xfe", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
	{"\xfe\xff", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
}

// markOf returns the mark with which head starts, or the zero mark.
func markOf(head []byte) mark {
	for _, m := range marks {
		if bytes.HasPrefix(head, []byte(m.bytes)) {
			return m
		}
	}
	return mark{}
}
