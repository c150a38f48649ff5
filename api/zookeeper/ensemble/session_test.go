package ensemble

import (
	"context"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/api/zookeeper/tree"
	"github.com/p2pmr/p2pmr/api/zookeeper/znode"
)

// No primary answers here. A Submit whose context has ended fails only where it would wait.
func TestRequestsUnderWayAreLimited(t *testing.T) {
	t.Parallel()
	ended, end := context.WithCancel(t.Context())
	end()
	for size, most := range map[int]int{0: 1024, 64 << 10: 32} {
		e := &Ensemble{tree: tree.New(), link: &link{leased: time.Now().Add(time.Hour)}}
		s := &session{ensemble: e, out: &client{sent: make(chan any, 1)}}
		write := request{Op: znode.SetData, Path: "/a", Data: make([]byte, size)}
		for range most {
			equal(t, s.Submit(ended, &write), nil)
		}
		equal(t, s.Submit(ended, &write), context.Canceled)
		equal(t, s.Submit(ended, &request{Op: znode.GetData, Path: "/a"}), context.Canceled)
		s.answer(&znode.Reply{Op: znode.SetData})
		equal(t, s.Submit(ended, &write), nil)
	}
}
