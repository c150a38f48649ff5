// Package recipes is a client's side of coordination: a session, its watches, locks and elections.
// It speaks ZooKeeper's protocol, on whatever connections it is given.
package recipes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/p2pmr/p2pmr/api/zookeeper/znode"
	"github.com/p2pmr/p2pmr/dht/delay"
)

// The bounds and the default of a session's timeout.
const (
	MinTimeout     = znode.MinTimeout
	MaxTimeout     = znode.MaxTimeout
	DefaultTimeout = 10 * time.Second
)

// openPatience is how long Open tries.
const openPatience = 30 * time.Second

var (
	// ErrNoService says that no node would open a session.
	ErrNoService = errors.New("no node opens a coordination session; see `p2pmr cluster status`")
	// ErrSessionLost says that a session has expired, or may be about to.
	ErrSessionLost = errors.New("the coordination session is lost")
	// ErrClosed says that Close has ended the session.
	ErrClosed = errors.New("the coordination session is closed")

	errSilence = fmt.Errorf("%w, as the cluster has not answered in time", ErrSessionLost)
	errExpired = fmt.Errorf("%w, as the cluster has ended it", ErrSessionLost)
)

// Session owns ephemeral nodes and locks. It moves to another node when its own fails, and is safe
// for concurrent use. Once it is lost it stays so.
type Session struct {
	conn    *zk.Conn
	life    context.Context
	end     context.CancelCauseFunc
	timeout atomic.Int64 // as asked for, and then as granted

	mu      sync.Mutex
	renewed time.Time // when the last heartbeat that was answered was sent
}

// Open starts a session, which outlives ctx. A timeout of 0 is DefaultTimeout.
func Open(ctx context.Context, servers Servers, timeout time.Duration) (*Session, error) {
	if timeout = cmp.Or(timeout, DefaultTimeout); timeout < MinTimeout || timeout > MaxTimeout {
		return nil, fmt.Errorf("a session cannot have a timeout of %v; choose from %v to %v", timeout, MinTimeout, MaxTimeout)
	}
	s := &Session{}
	s.life, s.end = context.WithCancelCause(context.WithoutCancel(ctx))
	s.timeout.Store(int64(timeout))
	route := &route{Servers: servers, session: s}
	var err error
	s.conn, _, err = zk.Connect([]string{"cluster"}, timeout,
		zk.WithHostProvider(route), zk.WithDialer(route.dial), zk.WithLogger(silent{}), zk.WithEventCallback(s.observe))
	if err != nil {
		s.end(err)
		return nil, err
	}
	opening, cancel := context.WithTimeoutCause(ctx, openPatience, ErrNoService)
	defer cancel()
	if err := s.beat(opening); err != nil {
		s.Close()
		return nil, err
	}
	go s.keepAlive()
	return s, nil
}

type silent struct{}

func (silent) Printf(string, ...any) {}

// observe runs before the library dials again, and so stops it from starting a new session unnoticed.
func (s *Session) observe(event zk.Event) {
	if event.State == zk.StateExpired {
		s.end(errExpired)
	}
}

// beat renews the lease. A ping would not do: a node that is cut off from the others still answers it.
func (s *Session) beat(ctx context.Context) error {
	sent, err := retry(ctx, s, func() (time.Time, error) {
		sent := time.Now()
		_, err := s.conn.Sync("/")
		return sent, err
	})
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.renewed = sent
	}
	return err
}

func (s *Session) keepAlive() {
	for s.Err() == nil {
		lease, cancel := context.WithDeadlineCause(s.life, s.trustedUntil(), errSilence)
		delay.For(lease, min(s.Timeout()/10, time.Second))
		if err := s.beat(lease); err != nil {
			s.end(err)
		}
		cancel()
	}
	if !errors.Is(s.Err(), ErrClosed) {
		// To close it now might give its locks away while their holders are still stopping.
		time.AfterFunc(time.Until(s.Expiry()), s.conn.Close)
	}
}

// ID is the session's number, which its ephemeral nodes have as their owner.
func (s *Session) ID() int64 { return s.conn.SessionID() }

// Timeout is how long the cluster keeps the session without hearing from it.
func (s *Session) Timeout() time.Duration { return time.Duration(s.timeout.Load()) }

// Expiry is the earliest moment, by this process's monotonic clock, at which the cluster may end
// the session and give its locks to others.
func (s *Session) Expiry() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.renewed.Add(s.Timeout())
}

// trustedUntil leaves a holder a fifth of the timeout to stop its work.
func (s *Session) trustedUntil() time.Time { return s.Expiry().Add(-s.Timeout() / 5) }

// Done is closed when the session is closed or lost: at the latest, a fifth of Timeout before Expiry.
func (s *Session) Done() <-chan struct{} { return s.life.Done() }

// Err says why the session is over, or is nil. It reads the clock, so it is right even just after
// the process was paused.
func (s *Session) Err() error {
	if time.Now().After(s.trustedUntil()) {
		s.end(errSilence)
	}
	return context.Cause(s.life)
}

// Close ends the session. Its ephemeral nodes and locks go at once, or when it expires if the
// cluster does not answer within a second.
func (s *Session) Close() {
	s.end(ErrClosed)
	s.conn.Close()
}
