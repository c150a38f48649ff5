package main

import (
	"context"
	"fmt"
	"time"

	"github.com/go-zookeeper/zk"
)

func coordinationWork() []workload {
	return []workload{
		{"many children", 300, "", size, []way{{"ZooKeeper", zooKeeper(children), ""}}},
		{"many watches", 200, "", size, []way{{"ZooKeeper", zooKeeper(watches), ""}}},
		{"take a lock", 3, "", `seq $N`, []way{
			sh("lock", `for i in $(seq $N); do p2pmr lock $U -- echo $i; done`, ""),
			sh("lock, contended", `for i in $(seq $N); do p2pmr lock $U -- echo $i & done; wait`, ""),
			{"ZooKeeper", zooKeeper(locks), ""},
		}},
	}
}

// zooKeeper gives use a session, and a new node of its own.
func zooKeeper(use func(t *trial, conn *zk.Conn, top string) error) func(context.Context, *trial) error {
	return func(ctx context.Context, t *trial) error {
		conn, _, err := zk.Connect([]string{t.cluster.Info(0).ZooKeeper}, 10*time.Second, zk.WithLogInfo(false))
		if err != nil {
			return err
		}
		defer conn.Close()
		defer context.AfterFunc(ctx, conn.Close)()
		top, err := conn.Create("/"+t.own, nil, 0, zk.WorldACL(zk.PermAll))
		if err != nil {
			return err
		}
		return use(t, conn, top)
	}
}

func createEach(t *trial, conn *zk.Conn, top string) error {
	return parallel(t.n, func(i int) error {
		_, err := conn.Create(fmt.Sprint(top, "/", i), nil, zk.FlagEphemeral, zk.WorldACL(zk.PermAll))
		return err
	})
}

func children(t *trial, conn *zk.Conn, top string) error {
	if err := createEach(t, conn, top); err != nil {
		return err
	}
	names, _, err := conn.Children(top)
	t.println(len(names))
	return err
}

func watches(t *trial, conn *zk.Conn, top string) error {
	events := make([]<-chan zk.Event, t.n)
	err := parallel(t.n, func(i int) (err error) {
		_, _, events[i-1], err = conn.ExistsW(fmt.Sprint(top, "/", i))
		return err
	})
	if err == nil {
		err = createEach(t, conn, top)
	}
	if err != nil {
		return err
	}
	created := 0
	for _, event := range events {
		if (<-event).Type == zk.EventNodeCreated {
			created++
		}
	}
	t.println(created)
	return nil
}

func locks(t *trial, conn *zk.Conn, top string) error {
	return parallel(t.n, func(i int) error {
		lock := zk.NewLock(conn, top, zk.WorldACL(zk.PermAll))
		if err := lock.Lock(); err != nil {
			return err
		}
		t.println(i)
		return lock.Unlock()
	})
}
