package files

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
)

const pieceHeader = 8

// Piece returns the bytes of one write: its number and size, and noise that follows from the number.
func Piece(number, size int) []byte {
	data := make([]byte, max(size, pieceHeader))
	binary.BigEndian.PutUint32(data, uint32(number))
	binary.BigEndian.PutUint32(data[4:], uint32(len(data)))
	_, _ = rand.NewChaCha8([32]byte{data[2], data[3]}).Read(data[pieceHeader:]) // it never fails
	return data
}

func label(number int) string { return fmt.Sprintf("[%d]", number) }

// describe names the pieces of a file, or fails unless each is whole.
func describe(data []byte) (labels string, err error) {
	for len(data) >= pieceHeader {
		number, size := int(binary.BigEndian.Uint32(data)), int(binary.BigEndian.Uint32(data[4:]))
		if size > len(data) || size < pieceHeader || !bytes.Equal(data[:size], Piece(number, size)) {
			break
		}
		labels, data = labels+label(number), data[size:]
	}
	if len(data) > 0 {
		return "", fmt.Errorf("after the pieces %q come %d bytes that are no whole piece", labels, len(data))
	}
	return labels, nil
}
