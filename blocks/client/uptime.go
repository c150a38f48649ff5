package client

import (
	"sync"
	"time"

	"github.com/p2pmr/p2pmr/dht/crash"
)

// longestGap is the most that counts of the time between two readings.
const longestGap = 10 * time.Second

// uptime is how long a node has been running, if it is read every second or so. It leaves out a
// pause of the process, since no writer could renew its draft meanwhile.
type uptime struct {
	mu    sync.Mutex
	last  time.Time
	total time.Duration
}

func (u *uptime) read() time.Duration {
	u.mu.Lock()
	defer u.mu.Unlock()
	now := time.Now()
	u.total += min(now.Sub(u.last), longestGap)
	u.last = now
	return u.total + crash.Skipped()
}
