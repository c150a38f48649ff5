package ensemble

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"

	pb "github.com/p2pmr/p2pmr/api/zookeeper/ensemble/ensemblepb"
	"github.com/p2pmr/p2pmr/api/zookeeper/tree"
	"github.com/p2pmr/p2pmr/dht/delay"
	"github.com/p2pmr/p2pmr/dht/ring"
)

const (
	// rules changes whenever package tree would run or encode a transaction in another way.
	rules = 1
	// A node without a primary asks again after a pause between these.
	minPause, maxPause = 20 * time.Millisecond, 200 * time.Millisecond
)

var (
	errSilent   = errors.New("the primary has not answered in time")
	errDiverged = errors.New("this node's copy of the tree differs from the primary's")
)

// follow keeps the copy current until ctx ends.
func (e *Ensemble) follow(ctx context.Context) {
	said := ""
	for primary := e.find(ctx); primary != ""; primary = e.find(ctx) {
		l := &link{origin: randomID(), filled: make(chan struct{}, 1), heard: time.Now()}
		err := e.stream(ctx, primary, l)
		if ctx.Err() == nil && (!l.current.IsZero() || err.Error() != said) {
			said = err.Error()
			e.log.Warn("lost the primary of the coordination service", "primary", ring.Short(primary), "error", err)
		}
		if l.current.IsZero() {
			delay.For(ctx, maxPause)
		}
	}
}

// find asks those that may lead the head's shard for the primary, until one knows. It returns "" once ctx has ended.
// A member that is frozen holds up no later question to the others.
func (e *Ensemble) find(ctx context.Context) string {
	var calls sync.WaitGroup
	defer calls.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	found := make(chan string, 1)
	calls.Go(func() {
		for createHead(ctx, e.member) != nil && delay.For(ctx, maxPause) {
			continue
		}
	})
	var asked sync.Map
	for pause := minPause; ; pause = min(2*pause, maxPause) {
		for _, node := range e.member.Likely(headKey()) {
			if _, busy := asked.LoadOrStore(node, true); busy {
				continue
			}
			calls.Go(func() {
				defer asked.Delete(node)
				if head, err := pb.NewEnsembleClient(e.member.Conn(node)).Find(ctx, &pb.Ask{}); err == nil {
					select {
					case found <- head.Primary:
					default:
					}
				}
			})
		}
		select {
		case primary := <-found:
			return primary
		case <-ctx.Done():
			return ""
		case <-time.After(pause):
		}
	}
}

// stream serves by way of one stream, and returns why that ended.
func (e *Ensemble) stream(ctx context.Context, primary string, l *link) error {
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer e.unlink(l)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	helpers.Go(func() { cancel(e.keepTime(ctx, l)) })
	helpers.Go(func() { e.reportApart(ctx, primary, l) })
	stream, err := pb.NewEnsembleClient(e.member.Conn(primary)).Follow(ctx)
	if err == nil {
		l.outbox = []*pb.Up{{Rules: rules, Reign: e.reign, Zxid: e.tree.Zxid}}
		helpers.Go(func() { e.send(ctx, stream, l) })
		err = e.receive(stream, l)
	}
	cancel(err)
	return context.Cause(ctx)
}

func (e *Ensemble) keepTime(ctx context.Context, l *link) error {
	for delay.For(ctx, beatEvery) {
		e.mu.Lock()
		lapsed := l.lapsed()
		if e.link == l && !lapsed {
			e.beat(l)
		}
		e.mu.Unlock()
		if lapsed {
			return errSilent
		}
	}
	return nil
}

// send stops at an error, whose cause the receiver learns.
func (e *Ensemble) send(ctx context.Context, stream pb.Ensemble_FollowClient, l *link) {
	release := time.AfterFunc(maxHold, l.rouse)
	defer release.Stop()
	for ctx.Err() == nil {
		e.mu.Lock()
		outbox, held := l.due()
		e.mu.Unlock()
		if release.Stop(); held > 0 {
			release.Reset(held)
		}
		for _, up := range outbox {
			if stream.Send(up) != nil {
				return
			}
		}
		select {
		case <-l.filled:
			runtime.Gosched() // connections that are ready to run add to the same message
		case <-ctx.Done():
		}
	}
}

func (e *Ensemble) receive(stream pb.Ensemble_FollowClient, l *link) error {
	for {
		down, err := stream.Recv()
		if err != nil {
			return err
		}
		if err := e.take(l, down); err != nil {
			return err
		}
	}
}

// take brings the copy up to a message.
func (e *Ensemble) take(l *link, down *pb.Down) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	defer e.announce()
	l.heard = time.Now()
	if down.Fresh {
		e.dismissReaders()
		e.tree, e.reign = tree.New(), 0
		e.tree.Zxid = down.Zxid
	}
	sessions, records, txns := tree.Decoder{Rest: down.Sessions}, tree.Decoder{Rest: down.Records}, tree.Decoder{Rest: down.Txns}
	for len(sessions.Rest) > 0 {
		e.tree.PutSession(sessions.Session())
	}
	for len(records.Rest) > 0 {
		if !e.tree.Put(records.Record()) {
			return errDiverged
		}
	}
	answered := 0
	for x := new(tree.Txn); txns.Txn(x); {
		if e.apply(l, x, down.Time) {
			answered++
		}
	}
	l.expect(answered)
	err := errors.Join(sessions.Err, records.Err, txns.Err)
	if (len(down.Txns) > 0 || down.Reign != 0) && down.Zxid != e.tree.Zxid {
		err = fmt.Errorf("%w at transaction %#x", errDiverged, down.Zxid)
	}
	switch {
	case err != nil:
		e.reign = 0 // which asks for a snapshot
		e.dismissReaders()
	case down.Reign != 0:
		e.reign, e.link = down.Reign, l
		e.beat(l)
	}
	return err
}
