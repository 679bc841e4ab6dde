package vector

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
)

// The cache is one file for each vector, so processes share it with no lock.
// A file holds little-endian float32s and then their CRC-32. One that is torn
// or damaged is a miss.

func readVector(path string) []float32 {
	data, _ := os.ReadFile(path)
	return decodeVector(data)
}

func writeVector(path string, vector []float32) error {
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil {
		err = os.WriteFile(path, encodeVector(vector), 0o600)
	}
	if err != nil {
		return fmt.Errorf("caching a vector: %w", err)
	}
	return nil
}

func encodeVector(vector []float32) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, vector) // fails only for a type of no fixed size
	return binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
}

// decodeVector returns nil unless data is sound.
func decodeVector(data []byte) []float32 {
	n := len(data) - crc32.Size
	if n <= 0 || n%4 != 0 || crc32.ChecksumIEEE(data[:n]) != binary.LittleEndian.Uint32(data[n:]) {
		return nil
	}
	vector := make([]float32, n/4)
	_, _ = binary.Decode(data, binary.LittleEndian, vector) // the length was checked
	return vector
}
