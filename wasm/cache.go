package wasm

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
)

// binaryName is the file that holds an optimized module and then its checksum.
// The name changes whenever the optimizer or wazero's version does.
const binaryName = "module-1"

const checksumSize = 4

// Compiled reports whether [Compile] has completed in dir.
func Compiled(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, binaryName))
	return err == nil
}

// storeBinary does not sync: what a crash damages fails its checksum, and is compiled again.
func storeBinary(dir string, module []byte) error {
	sealed := binary.LittleEndian.AppendUint32(slices.Clip(module), crc32.ChecksumIEEE(module))
	return os.WriteFile(filepath.Join(dir, binaryName), sealed, 0o600)
}

func loadBinary(dir string) ([]byte, error) {
	sealed, err := os.ReadFile(filepath.Join(dir, binaryName))
	if err != nil {
		return nil, err
	}
	size := len(sealed) - checksumSize
	if size < 0 || crc32.ChecksumIEEE(sealed[:size]) != binary.LittleEndian.Uint32(sealed[size:]) {
		return nil, errors.New("the compile cache is damaged")
	}
	return sealed[:size], nil
}
