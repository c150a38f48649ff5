package ensemble

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/p2pmr/p2pmr/api/zookeeper/tree"
	"github.com/p2pmr/p2pmr/api/zookeeper/znode"
)

// Submit waits while a connection has this many requests, or bytes of them, under way.
const maxQueue, maxQueueBytes = 1024, 2 << 20

var (
	errDetached = errors.New("the connection is closed")
	errMoved    = errors.New("the session has moved to another connection")
	errAuth     = errors.New("the client's credentials were refused")
)

// session is a session as one connection holds it. The Ensemble's lock guards it.
type session struct {
	ensemble *Ensemble
	hello    znode.Hello
	holder   int64
	out      znode.Outlet
	caller   tree.Caller
	// queue is what has not been answered. It starts with a write.
	queue []queued
	bytes int
	// attached says that out may be closed, and heard that a request has come since the last beat.
	attached, heard bool
	ended           error
	// idle ends a read-only connection that falls silent, as no primary does.
	idle *time.Timer
}

// queued is a write that has gone to the primary, or a request that this node will answer.
type queued struct {
	xid   int32
	size  int
	local *local
}

type local struct {
	znode.Request
	// caller is as of when the request came, and refusal is its answer if that was already clear.
	caller  tree.Caller
	refusal znode.Code
}

// Granted implements znode.Session.
func (s *session) Granted() znode.Hello { return s.hello }

// Detach implements znode.Session.
func (s *session) Detach() {
	s.ensemble.mu.Lock()
	defer s.ensemble.mu.Unlock()
	s.attached = false
	s.end(errDetached)
}

// Submit implements znode.Session.
func (s *session) Submit(ctx context.Context, r *znode.Request) error {
	e, write := s.ensemble, isWrite(r.Op)
	e.mu.Lock()
	defer e.mu.Unlock()
	s.heard = true
	if s.hello.ReadOnly {
		return s.submitReadOnly(r)
	}
	for s.ended == nil && (len(s.queue) >= maxQueue || s.bytes >= maxQueueBytes || write && e.link.bytes >= maxLinkBytes) {
		if err := e.await(ctx); err != nil {
			return err
		}
	}
	if !e.link.serving() { // a process that was frozen may get here before it looks at the time
		s.end(ErrUnavailable)
	}
	if s.ended != nil {
		return s.ended
	}
	s.accept(r)
	return nil
}

// accept sends a write on its way, and answers anything else in its turn.
func (s *session) accept(r *znode.Request) {
	var refusal znode.Code
	switch {
	case len(r.Steps) > znode.MaxSteps || len(r.Data) > znode.MaxData:
		refusal = znode.BadArguments
	case isWrite(r.Op) && s.hello.ReadOnly:
		refusal = znode.NotReadOnly
	case isWrite(r.Op):
		s.propose(r)
		return
	case r.Op == znode.Auth: // it counts for the next write, which may leave before this is answered
		s.caller, refusal = s.caller.Authenticate(r.Path, r.Data)
	}
	if len(s.queue) == 0 {
		s.serve(r, s.caller, refusal)
	} else {
		s.enqueue(queued{size: sizeOf(r), local: &local{*r, s.caller, refusal}})
	}
}

func isWrite(op znode.Op) bool {
	switch op {
	case znode.Create, znode.Create2, znode.CreateContainer, znode.CreateTTL, znode.Delete, znode.SetData,
		znode.SetACL, znode.Check, znode.Multi, znode.Sync, znode.CloseSession:
		return true
	}
	return false
}

// sizeOf is about what a request that waits takes in memory.
func sizeOf(r *znode.Request) int {
	size := 256 + len(r.Path) + len(r.Data)
	for i := range r.Steps {
		size += sizeOf(&r.Steps[i])
	}
	for _, paths := range r.Watches {
		for _, path := range paths {
			size += 16 + len(path)
		}
	}
	return size
}

func (s *session) enqueue(q queued) { s.queue, s.bytes = append(s.queue, q), s.bytes+q.size }

func (s *session) dequeue() queued {
	q := shift(&s.queue)
	s.bytes -= q.size
	return q
}

// shift takes the first item of a queue.
func shift[T any](queue *[]T) (first T) {
	q := *queue
	first, q[0] = q[0], first
	if *queue = q[1:]; len(q) == 1 {
		*queue = q[:0] // so that one request at a time allocates nothing
	}
	return first
}

func (s *session) propose(r *znode.Request) {
	size := s.ensemble.link.propose(&tree.Txn{Session: s.hello.ID, Holder: s.holder, Caller: s.caller, Request: *r}, waiter{session: s})
	s.enqueue(queued{xid: r.Xid, size: size})
}

// answer takes the reply to the first write, and serves what waited for it before the copy moves on.
func (s *session) answer(reply *znode.Reply) {
	if s.ended != nil {
		return
	}
	reply.Xid = s.dequeue().xid
	opening := reply.Op == tree.OpenSession || reply.Op == tree.ResumeSession
	if !opening {
		s.out.Reply(reply)
	}
	switch {
	case reply.Err == znode.SessionExpired || reply.Op == znode.CloseSession:
		s.end(znode.ErrExpired)
	case reply.Err == znode.SessionMoved:
		s.end(errMoved)
	case opening && reply.Err != 0:
		s.end(fmt.Errorf("the tree has no room for another session (error %d); delete nodes, or close sessions", reply.Err))
	case opening:
		s.ensemble.sessions[s.hello.ID] = s
	}
	for len(s.queue) > 0 && s.queue[0].local != nil {
		l := s.dequeue().local
		s.serve(&l.Request, l.caller, l.refusal)
	}
}

// serve answers a request from the copy.
func (s *session) serve(r *znode.Request, caller tree.Caller, refusal znode.Code) {
	e := s.ensemble
	reply := &e.reply
	if refusal != 0 || r.Op == znode.Auth || aboutWatches(r.Op) {
		*reply = znode.Reply{Xid: r.Xid, Op: r.Op, Zxid: e.tree.Zxid, Err: refusal}
		if aboutWatches(r.Op) {
			reply.Err = s.changeWatches(r)
		}
	} else {
		e.tree.Read(s.hello.ID, caller, r, reply)
		s.watchRead(r, reply)
	}
	s.out.Reply(reply)
	switch {
	case reply.Err == znode.AuthFailed:
		s.end(errAuth)
	case reply.Err != 0 && (r.Op == znode.SetWatches || r.Op == znode.SetWatches2):
		s.end(errDetached) // clients do not look at this answer, and would wait for events in vain
	}
}

// end gives up the connection. Whether its writes under way take effect is left open.
func (s *session) end(why error) {
	if s.ended != nil {
		return
	}
	e := s.ensemble
	s.ended, s.queue, s.bytes = why, nil, 0
	if e.sessions[s.hello.ID] == s {
		delete(e.sessions, s.hello.ID)
		if s.heard && e.link != nil {
			e.link.alive = append(e.link.alive, s.hello.ID)
		}
	}
	if s.hello.ReadOnly {
		delete(e.readers, s)
		s.idle.Stop()
	}
	e.watches.Drop(s)
	if s.attached {
		s.out.Close()
	}
	e.announce()
}
