package disk

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/p2pmr/p2pmr/api/query/site"
)

func keysOf(t *testing.T, s *Site, prefix string) map[string]string {
	t.Helper()
	all, last := map[string]string{}, ""
	must(t, s.Update(t.Context(), func(tx site.Txn) error {
		return tx.Scan(prefix, func(key string, value []byte) error {
			if key <= last {
				t.Errorf("%q follows %q", key, last)
			}
			all[key], last = string(value), key
			return nil
		})
	}))
	return all
}

func putKey(t *testing.T, s *Site, key, value string) {
	t.Helper()
	must(t, s.Update(t.Context(), func(tx site.Txn) error { tx.Put(key, []byte(value)); return nil }))
}

// Sites of one folder stand for processes, each of which remembers what it has read.
func TestCatalogAgreesWithAMap(t *testing.T) {
	t.Parallel()
	const commits = 100
	r, folder, want := rand.New(rand.NewPCG(1, 1)), t.TempDir(), map[string]string{"first": ""}
	sites := []*Site{{Folder: folder}, {Folder: folder}, {Folder: folder}}
	putKey(t, sites[0], "first", "")
	last, err := os.Stat(sites[0].state(catalogName))
	must(t, err)
	replaced := 0
	for range commits {
		s, fails, next := sites[r.IntN(len(sites))], r.IntN(5) == 0, maps.Clone(want)
		err := s.Update(t.Context(), func(tx site.Txn) error {
			for range 1 + r.IntN(4) {
				key := fmt.Sprint(r.IntN(3), "/\xff\n", r.IntN(20))
				if r.IntN(3) == 0 {
					tx.Delete(key)
					delete(next, key)
				} else {
					next[key] = strings.Repeat("v", r.IntN(3)*r.IntN(4000))
					tx.Put(key, []byte(next[key]))
				}
			}
			if fails {
				return os.ErrInvalid
			}
			return nil
		})
		if (err != nil) != fails {
			t.Fatal(err)
		} else if !fails {
			want = next
		}
		prefix, some := []string{"", "0/", "1/", "3/"}[r.IntN(4)], maps.Clone(want)
		maps.DeleteFunc(some, func(key, _ string) bool { return !strings.HasPrefix(key, prefix) })
		if got := keysOf(t, sites[r.IntN(len(sites))], prefix); !maps.Equal(got, some) {
			t.Fatalf("under %q there are %d keys, which differ from the %d that were put", prefix, len(got), len(some))
		}
		info, err := os.Stat(s.state(catalogName))
		must(t, err)
		if !os.SameFile(last, info) {
			replaced++
		}
		last = info
	}
	if replaced == 0 || replaced > commits/10 {
		t.Errorf("%d commits replaced the file %d times", commits, replaced)
	}
}

func TestCatalogCutShortOrDamaged(t *testing.T) {
	t.Parallel()
	s := &Site{Folder: t.TempDir()}
	path := s.state(catalogName)
	putKey(t, s, "a", "1")
	putKey(t, s, "b", "2")
	putKey(t, s, "c", "3")
	if got := keysOf(t, s, ""); len(got) != 3 { // The site now remembers more than any of the files below has.
		t.Fatalf("there is %q", got)
	}
	whole, err := os.ReadFile(path)
	must(t, err)
	lines := strings.SplitAfter(string(whole), "\n")
	for text, want := range map[string]map[string]string{
		lines[0] + lines[1] + lines[2][:20]:                  {"a": "1", "b": "2"},
		lines[0] + lines[1] + strings.TrimSpace(lines[2]):    {"a": "1", "b": "2"},
		lines[0] + "\x00\x00\x00" + lines[1][3:]:             {"a": "1"},
		`{"version":1,"commits":7,"keys":[["YQ==","b2xk"]]}`: {"a": "old"},
	} {
		must(t, os.WriteFile(path, []byte(text), 0o666))
		putKey(t, s, "d", "4")
		putKey(t, s, "e", "5")
		want["d"], want["e"] = "4", "5"
		if got := keysOf(t, &Site{Folder: s.Folder}, ""); !maps.Equal(got, want) {
			t.Errorf("%q gives %q", text, got)
		}
	}
	for text, want := range map[string]string{"": "damaged", lines[0][:20]: "damaged", lines[0] + "x\n" + lines[2]: "damaged", `{"version":3}`: "newer"} {
		must(t, os.WriteFile(path, []byte(text), 0o666))
		if err := s.Update(t.Context(), func(site.Txn) error { return nil }); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v", text, err)
		}
	}
}
