package store

import (
	"testing"

	"github.com/p2pmr/p2pmr/blocks/place"
	"github.com/p2pmr/p2pmr/dht/badgerdir"
)

func TestNoLimitLetsTheLogsOutnumberTheFilesOfAProcess(t *testing.T) {
	s := open(t, t.TempDir())
	if logs := s.space.limit.Load() / logFileSize; logs <= 0 || logs >= badgerdir.MostFiles() {
		t.Errorf("it would make %d logs, and can open %d files", logs, badgerdir.MostFiles())
	}
	s.space.most = ChunkSize
	for _, limit := range []int64{0, 1 << 40} {
		s.SetLimit(limit)
		expect(t, put(s, place.NewID(), noise(1, 2*ChunkSize)), ErrTooManyLogs)
	}
}
