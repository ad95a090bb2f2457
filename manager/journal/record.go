package journal

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
)

// An entry is one or more records. A record is the format's version, flags, the
// epoch, a part of the entry, and a CRC-32C of all that.
const (
	formatVersion = 1
	headerSize    = 1 + 1 + 8
	checksumSize  = 4
	maxPartSize   = 1 << 20

	firstPart = 1
	lastPart  = 2
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	le         = binary.LittleEndian
)

type record struct {
	flags byte
	epoch int64
	part  []byte
}

func (r record) encode() []byte {
	data := append(le.AppendUint64([]byte{formatVersion, r.flags}, uint64(r.epoch)), r.part...)
	return le.AppendUint32(data, crc32.Checksum(data, castagnoli))
}

func decode(data []byte) (record, error) {
	size := len(data) - checksumSize
	switch {
	case size < headerSize || crc32.Checksum(data[:size], castagnoli) != le.Uint32(data[size:]):
		return record{}, errors.New("its checksum is wrong")
	case data[0] != formatVersion:
		return record{}, fmt.Errorf("it has format version %d, and this Motley reads version %d", data[0], formatVersion)
	}
	return record{data[1], int64(le.Uint64(data[2:])), data[headerSize:size]}, nil
}
