package tests

import (
	"testing"

	"github.com/p2pmr/p2pmr/dht/kv"
)

func TestEndedJobLeavesLittle(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	c.store(map[string]string{"text": "one line\n"})
	c.must("job", "wait", c.submit("/out", "wordcount"))
	store := c.dialShards()
	for _, table := range []struct {
		name string
		kv.Table
		least, most int
	}{{"lease", 'A', 0, 0}, {"definition", 'P', 0, 0}, {"logs", 'O', 0, 0}, {"status", 'J', 1, 1500}, {"journal", 'L', 1, 2000}, {"timeline", 'V', 1, 1000}} {
		bytes := 0
		for _, r := range table.Ranges() {
			for e, err := range kv.All(t.Context(), store, r) {
				wantNoError(t, err)
				bytes += len(e.Key) + len(e.Value)
			}
		}
		if t.Logf("%s: %d bytes", table.name, bytes); bytes < table.least || bytes > table.most {
			t.Errorf("that is not from %d to %d", table.least, table.most)
		}
	}
}
