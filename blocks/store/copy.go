package store

import (
	"errors"
	"io"

	"google.golang.org/grpc/mem"

	"github.com/p2pmr/p2pmr/blocks/place"
)

// Copy reads a sealed block. It holds no resources, and is safe for concurrent use.
type Copy struct {
	Seal
	store *Store
	id    place.BlockID
}

// Find returns the copy of a block whose length is known, or ErrMissing, or ErrDamaged.
func (s *Store) Find(id place.BlockID, length int64) (*Copy, error) {
	c := &Copy{store: s, id: id}
	err := s.use(func() (err error) {
		c.Seal, err = s.seal(id)
		return err
	})
	if err != nil {
		return nil, err
	}
	if c.Length != length {
		return nil, ErrDamaged
	}
	return c, nil
}

// ReadAt implements io.ReaderAt. Only verified bytes are put into p.
func (c *Copy) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) && err == nil {
		at := offset + int64(n)
		err = c.chunk(at, func(chunk []byte) { n += copy(p[n:], chunk[at%ChunkSize:len(chunk)-SumSize]) })
	}
	return n, err
}

// Piece returns the bytes from offset to end, or to the end of their chunk if that comes first.
// A whole chunk keeps the checksum that its writer made. The caller frees the piece.
func (c *Copy) Piece(offset, end int64) (piece mem.Buffer, err error) {
	err = c.chunk(offset, func(chunk []byte) {
		from := offset % ChunkSize
		piece = NewBuffer(int(min(int64(len(chunk))-from, end-offset+SumSize)))
		if copy(piece.ReadOnlyData(), chunk[from:]) < len(chunk) {
			Sign(c.id, offset, piece.ReadOnlyData())
		}
	})
	return piece, err
}

// chunk shows f the verified chunk that holds offset. It is mapped memory, which f must only copy.
func (c *Copy) chunk(offset int64, f func(chunk []byte)) error {
	if offset < 0 || offset >= c.Length {
		return io.EOF
	}
	s, start := c.store, offset-offset%ChunkSize
	read := func() error {
		return s.disk.Get(chunkKey(c.id, start), func(chunk []byte) error {
			if data, ok := Verify(c.id, start, chunk); !ok || int64(len(data)) != min(ChunkSize, c.Length-start) {
				return ErrDamaged
			}
			s.read.Add(int64(len(chunk) - SumSize))
			f(chunk)
			return nil
		})
	}
	return s.use(func() error {
		err := read()
		if errors.Is(err, ErrDamaged) {
			// Badger gives an empty value for a chunk that Collect moved after its key was read.
			err = read()
		}
		if errors.Is(err, ErrMissing) {
			if _, gone := s.seal(c.id); gone == nil {
				err = ErrDamaged
			}
		}
		if errors.Is(err, ErrDamaged) {
			s.log.Warn("a copy of a block is damaged", "block", c.id.String(), "offset", start)
			s.marks.setDamaged(c.id, true)
		}
		return err
	})
}
