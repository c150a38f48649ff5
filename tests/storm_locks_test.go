package tests

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/p2pmr/p2pmr/api/zookeeper/recipes"
)

// stormSession is one client's session, which it opens again when it is lost.
type stormSession struct {
	servers recipes.Servers
	timeout time.Duration
	open    *recipes.Session
}

func (s *storm) newSession(timeout time.Duration) *stormSession {
	return &stormSession{servers: lockServers(s.t, s.testCluster), timeout: timeout}
}

func (s *stormSession) with(ctx context.Context, do func(*recipes.Session) error) (err error) {
	if s.open != nil && s.open.Err() != nil {
		s.close()
	}
	if s.open == nil {
		if s.open, err = recipes.Open(ctx, s.servers, s.timeout); err != nil {
			return err
		}
	}
	return do(s.open)
}

func (s *stormSession) close() {
	if s.open != nil {
		s.open.Close()
		s.open = nil
	}
}

func (s *stormSession) remove(ctx context.Context, path string) error {
	err := s.with(ctx, func(open *recipes.Session) error { return open.Delete(ctx, path, recipes.AnyVersion) })
	if errors.Is(err, recipes.ErrNoNode) {
		return nil
	}
	return err
}

func (s *storm) znodeWindow(name string, clients []*stormSession) {
	l := &zkFaultLoad{t: s.t, began: s.began, root: "/" + name}
	paths, versions := []string{l.root + "/keys", l.root}, make([][zkFaultKeys]int32, len(clients))
	for key := range zkFaultKeys {
		paths = append([]string{fmt.Sprint(l.root, "/keys/", key)}, paths...)
		if !s.insist("znodes: create", func(ctx context.Context) error {
			return clients[0].with(ctx, func(open *recipes.Session) error { return open.Ensure(ctx, paths[0]) })
		}) {
			return
		}
	}
	call := func(i int, in zkFaultCall) func(context.Context) error {
		return func(ctx context.Context) error {
			return clients[i].with(ctx, func(open *recipes.Session) error {
				out, err := l.do(open, in)
				if out.unknown {
					return recipes.ErrUnknown
				}
				versions[i][in.key] = max(versions[i][in.key], out.version)
				return err
			})
		}
	}
	s.window(len(clients), 200*time.Millisecond, func(i int, rng *rand.Rand, unique string) {
		verb, key := dicePick(rng, "read", "read", "set", "swap"), rng.IntN(zkFaultKeys)
		in := zkFaultCall{key, verb == "read", zkFaultState{unique, recipes.AnyVersion}}
		if verb == "swap" {
			in.version = versions[i][key]
		}
		_ = s.try("znodes: "+verb, call(i, in)) // the history has the outcome
	})
	for key := range zkFaultKeys {
		s.insist("znodes: read", call(0, zkFaultCall{key: key, read: true}))
	}
	s.judge(name, zkFaultModel, l.history)
	for _, path := range paths {
		s.insist("znodes: delete", func(ctx context.Context) error { return clients[0].remove(ctx, path) })
	}
}

// lockReferee is shown every grant of one lock.
type lockReferee struct {
	mu   sync.Mutex
	last *recipes.Lock
}

// grant relies on no timing. A lock never comes back once Err has said that it is gone, so if the
// new one is still held after the last was seen to be, both were held at once.
func (r *lockReferee) grant(lock *recipes.Lock) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	last := r.last
	overlap := last != nil && last.Err() == nil
	if lock.Err() != nil {
		return nil // a grant that was lost before it was shown proves nothing
	}
	if r.last = lock; overlap || last != nil && lock.Token <= last.Token {
		return fmt.Errorf("the lock went to %+v after %+v, which still held it: %v", lock.Holder, last.Holder, overlap)
	}
	return nil
}

func (s *storm) contend(session *stormSession, referee *lockReferee) {
	defer session.close()
	for rng := s.dice(); s.going(); time.Sleep(100 * time.Millisecond) {
		_ = s.try("locks: take and release", func(ctx context.Context) error { // the referee has the outcome
			return session.with(ctx, func(open *recipes.Session) error {
				lock, err := open.Lock(ctx, "/lock", recipes.LockOptions{})
				if err != nil {
					return err
				}
				if err := referee.grant(lock); err != nil {
					s.violation("%v", err)
				}
				time.Sleep(time.Duration(rng.IntN(600)) * time.Millisecond)
				return lock.Unlock(ctx)
			})
		})
	}
}

func (s *storm) coordinationClients() []func() {
	writers := []*stormSession{s.newSession(recipes.DefaultTimeout), s.newSession(recipes.DefaultTimeout), s.newSession(recipes.MaxTimeout)}
	own := s.newSession(recipes.DefaultTimeout)
	kept := keeper{
		kind: "kept znode", largest: 4 << 10,
		write: func(ctx context.Context, name string, data []byte) error {
			return own.with(ctx, func(open *recipes.Session) error {
				_, err := open.Create(ctx, "/kept"+name, data, recipes.Persistent)
				return err
			})
		},
		read: func(ctx context.Context, name string) ([]byte, error) {
			var node recipes.Node
			err := own.with(ctx, func(open *recipes.Session) (err error) {
				if err = open.Sync(ctx); err == nil {
					node, err = open.Get(ctx, "/kept"+name)
				}
				return err
			})
			if errors.Is(err, recipes.ErrNoNode) {
				return nil, nil
			}
			return node.Data, err
		},
		remove: func(ctx context.Context, name string) error { return own.remove(ctx, "/kept"+name) },
	}
	clients := []func(){func() { s.keep(kept) }, s.repeatedly("znodes", func(name string) { s.znodeWindow(name, writers) })}
	referee := new(lockReferee)
	for _, timeout := range []time.Duration{recipes.MinTimeout, recipes.MinTimeout, recipes.DefaultTimeout} {
		session := s.newSession(timeout)
		clients = append(clients, func() { s.contend(session, referee) })
	}
	return clients
}
