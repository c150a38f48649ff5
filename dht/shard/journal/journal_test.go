package journal

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// The last write of each life is torn: each of its sectors is stored or not, at random.
func TestATornWriteLosesOnlyItself(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	var kept uint64
	var synced [][]byte
	var torn []byte
	for range 60 {
		j, found, err := Open(Dir(dir), SegmentBytes, kept)
		must(t, err)
		var got [][]byte
		for _, s := range found {
			got, kept = append(got, s.Frames...), s.Number
		}
		if !slices.EqualFunc(got, synced, bytes.Equal) && !slices.EqualFunc(got, append(synced, torn), bytes.Equal) {
			t.Fatalf("%d frames were synced, and %d others came back", len(synced), len(got))
		}
		write := func() []byte { // few sizes and letters, so that old frames line up with new ones
			payload := bytes.Repeat([]byte{byte(random.IntN(2))}, 700*random.IntN(3))
			must(t, j.Append(func(b []byte) []byte { return append(b, payload...) }))
			return payload
		}
		synced = nil
		for range random.IntN(4) {
			synced = append(synced, write())
		}
		if len(synced) > 0 && random.IntN(2) == 0 {
			j.Turn()
		}
		path := filepath.Join(dir, fmt.Sprintf("%d.journal", j.number%2))
		before, err := os.ReadFile(path)
		must(t, err)
		torn = write()
		must(t, j.Close())
		after, err := os.ReadFile(path)
		must(t, err)
		before = append(before, make([]byte, len(after)-len(before))...)
		for at := 0; at+512 <= len(after); at += 512 {
			if random.IntN(3) == 0 {
				copy(after[at:at+512], before[at:])
			}
		}
		must(t, os.WriteFile(path, after, 0o600))
	}
}

func TestAMissingSegmentIsRefused(t *testing.T) {
	dir := t.TempDir()
	j, _, err := Open(Dir(dir), SegmentBytes, 0)
	must(t, err)
	for range 2 {
		must(t, j.Append(func(b []byte) []byte { return append(b, 1) }))
		j.Turn()
	}
	must(t, j.Close())
	must(t, os.Remove(filepath.Join(dir, "1.journal")))
	if _, _, err := Open(Dir(dir), SegmentBytes, 0); err == nil {
		t.Error("it opened without its first segment")
	}
}

func TestDamageBeforeTheLastFrameLosesNothingSilently(t *testing.T) {
	dir := t.TempDir()
	j, _, err := Open(Dir(dir), SegmentBytes, 0)
	must(t, err)
	var last int64
	for range 3 {
		last = j.offset
		must(t, j.Append(func(b []byte) []byte { return append(b, "payload"...) }))
	}
	must(t, j.Close())
	data, err := os.ReadFile(filepath.Join(dir, "1.journal"))
	must(t, err)
	for at := range last {
		data[at] ^= 1
		if s, err := parse(data, 0); !errors.Is(err, ErrGap) && len(s.Frames) != 3 {
			t.Errorf("damage at byte %d leaves %d frames of 3, and the error %v", at, len(s.Frames), err)
		}
		data[at] ^= 1
	}
}
