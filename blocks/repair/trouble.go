package repair

import (
	"sync"
	"time"
)

// stuckAfter is how long a leaving node may get nowhere before it says so.
const stuckAfter = 15 * time.Second

// trouble is what has kept a node from handing blocks over, since it last could.
type trouble struct {
	mu          sync.Mutex
	why         string
	first, last time.Time
}

func (t *trouble) note(why string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.last = time.Now(); t.why == "" {
		t.first = t.last
	}
	t.why = why
}

func (t *trouble) clear() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.why = ""
}

func (t *trouble) lasting() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.last.Sub(t.first) < stuckAfter {
		return ""
	}
	return t.why
}
