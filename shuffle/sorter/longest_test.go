package sorter_test

import (
	"flag"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/p2pmr/p2pmr/shuffle/sorter"
)

var allLimits = flag.Bool("all-limits", false, "also sort a record of 1 GiB, which takes as much memory and disk")

func TestARecordHasAtMostAGiB(t *testing.T) {
	const most = 1 << 30
	zeros, err := unix.Mmap(-1, 0, 2*most, unix.PROT_READ, unix.MAP_ANON|unix.MAP_PRIVATE) // which take no memory
	must(t, err)
	defer func() { must(t, unix.Munmap(zeros)) }()
	s, err := sorter.New(filepath.Join(t.TempDir(), "run"), sorter.Partitions{Count: 1}, 1<<20)
	must(t, err)
	defer s.Close()
	for _, size := range []int{most + 1, 2 * most} {
		if err := s.Add(zeros[:1], zeros[1:size]); err == nil || !strings.HasSuffix(err.Error(), "past the 1024 MiB that a task has room for; emit it in pieces") {
			t.Errorf("a record of %d bytes gives %v", size, err)
		}
	}
	size := 10
	if *allLimits {
		size = most
	}
	must(t, s.Add(zeros[:1], zeros[1:size]))
	if _, records, err := s.Finish(); err != nil || records != 1 {
		t.Errorf("a record of %d bytes gives a run of %d, %v", size, records, err)
	}
}
