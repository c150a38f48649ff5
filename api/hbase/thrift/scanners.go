package thrift

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/p2pmr/p2pmr/api/hbase/model"
)

// scanners is those that are open. As in HBase, any connection may use any of them.
type scanners struct {
	most int
	idle time.Duration

	mu   sync.Mutex
	open map[int32]*scanner
}

// add gives a scanner its ID. That is random, so that one from before a restart names no other client's scan.
func (s *scanners) add(sc *scanner) (int32, error) {
	s.close(s.spare())
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.open) >= s.most {
		return 0, fmt.Errorf("this node has %d scanners open, which is its limit; close some, or use another node", s.most)
	}
	var id int32
	for id == 0 || s.open[id] != nil {
		id = rand.Int32N(math.MaxInt32)
	}
	s.open[id], sc.expiry = sc, time.AfterFunc(s.idle, func() { s.close(id) })
	return id, nil
}

// spare returns 0 or, at the limit, a scanner whose connection is gone: clients that crash must not keep others out.
func (s *scanners) spare() int32 {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.open) < s.most {
		return 0
	}
	for id, sc := range s.open {
		select {
		case <-sc.opener:
			return id
		default:
		}
	}
	return 0
}

// find returns a scanner, or nil, and starts its idle time again.
func (s *scanners) find(id int32) *scanner {
	s.mu.Lock()
	defer s.mu.Unlock()
	sc := s.open[id]
	if sc != nil {
		sc.expiry.Reset(s.idle)
	}
	return sc
}

func (s *scanners) unknown(id int32) error {
	return model.Invalidf("there is no scanner %d; it was closed, or not used for %s, so open another", id, s.idle)
}

// close reports whether there was such a scanner.
func (s *scanners) close(id int32) bool {
	s.mu.Lock()
	sc := s.open[id]
	delete(s.open, id)
	s.mu.Unlock()
	if sc != nil {
		sc.expiry.Stop()
		sc.close()
	}
	return sc != nil
}

func (s *scanners) closeAll() {
	s.mu.Lock()
	ids := slices.Collect(maps.Keys(s.open))
	s.mu.Unlock()
	for _, id := range ids {
		s.close(id)
	}
}

func (s *scanners) count() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.open)
}
