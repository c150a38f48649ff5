package task

import (
	"os"
	"path/filepath"
	"testing"
)

func TestALargeProfileIsLeftOut(t *testing.T) {
	for size, want := range map[int]bool{4 << 20: true, 4<<20 + 1: false} {
		dir := t.TempDir()
		if err := keepProfile(dir, "p", make([]byte, size)); err != nil {
			t.Fatal(err)
		}
		if _, err := os.Stat(filepath.Join(dir, "p")); (err == nil) != want {
			t.Errorf("a profile of %d bytes: kept is %v", size, err == nil)
		}
	}
}
