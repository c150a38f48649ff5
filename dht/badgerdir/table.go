package badgerdir

import (
	"encoding/binary"
	"os"
	"sort"

	"github.com/dgraph-io/badger/v4/fb"
	"github.com/dgraph-io/badger/v4/pb"
	"github.com/dgraph-io/badger/v4/y"
	"github.com/zeebo/xxh3"
	"google.golang.org/protobuf/proto"
)

// A table that is neither compressed nor encrypted. Each checksum covers its block or the index.
//
//	table = block... index length(4) checksum length(4)
//	block = entries checksum length(4)

// cutTail splits off the bytes at the end of data whose length follows them.
func cutTail(data []byte) (rest, tail []byte, ok bool) {
	end := len(data) - 4
	if end < 0 || int64(binary.BigEndian.Uint32(data[end:])) > int64(end) {
		return nil, nil, false
	}
	start := end - int(binary.BigEndian.Uint32(data[end:]))
	return data[:start], data[start:end], true
}

func matches(data, checksum []byte) bool {
	var sum pb.Checksum
	return len(data) > 0 && proto.Unmarshal(checksum, &sum) == nil && sum.Algo == pb.Checksum_CRC32C && y.VerifyChecksum(data, &sum) == nil
}

// indexOf returns nil if the table's index is damaged.
func indexOf(table []byte) *fb.TableIndex {
	rest, checksum, _ := cutTail(table)
	if _, index, ok := cutTail(rest); ok && matches(index, checksum) {
		return fb.GetRootAsTableIndex(index, 0)
	}
	return nil
}

// soundTable checks every byte. Badger's own check leaves out the index, and panics at damage.
func soundTable(table []byte) bool {
	index := indexOf(table)
	if index == nil {
		return false
	}
	var block fb.BlockOffset
	for i := range index.OffsetsLength() {
		index.Offsets(&block, i)
		if entries, checksum, ok := cutTail(table[block.Offset():][:block.Len()]); !ok || !matches(entries, checksum) {
			return false
		}
	}
	return true
}

// finished reports whether a table has been written to its end.
func finished(path string) bool {
	var last [4]byte
	return with(path, os.O_RDONLY, func(f *os.File) error {
		info, err := f.Stat()
		if err == nil {
			_, err = f.ReadAt(last[:], info.Size()-int64(len(last)))
		}
		return err
	}) == nil && last != [4]byte{}
}

// signposts are the first keys of a table's blocks. Badger checks them once, and then goes on
// reading them from the file.
type signposts struct {
	index  *fb.TableIndex
	hashes []uint64 // as of a moment when the index was sound
}

// signpostsOf returns nil if the table's index is damaged.
func signpostsOf(table []byte) *signposts {
	index := indexOf(table)
	if index == nil {
		return nil
	}
	s := &signposts{index, make([]uint64, index.OffsetsLength())}
	var block fb.BlockOffset
	for i := range s.hashes {
		index.Offsets(&block, i)
		s.hashes[i] = xxh3.Hash(block.KeyBytes())
	}
	return s
}

// lead repeats Badger's search for a key with its version, and reports whether all that it passes are sound.
func (s *signposts) lead(key []byte) bool {
	sound := true
	var block fb.BlockOffset
	sort.Search(len(s.hashes), func(i int) bool {
		sound = sound && s.index.Offsets(&block, i) && xxh3.Hash(block.KeyBytes()) == s.hashes[i]
		return sound && y.CompareKeys(block.KeyBytes(), key) > 0
	})
	return sound
}
