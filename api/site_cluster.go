package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/p2pmr/p2pmr/api/query/site"
	"github.com/p2pmr/p2pmr/blocks/fsys"
	"github.com/p2pmr/p2pmr/blocks/namespace"
	"github.com/p2pmr/p2pmr/coordinator/lead"
	"github.com/p2pmr/p2pmr/coordinator/record"
	"github.com/p2pmr/p2pmr/coordinator/worker"
	"github.com/p2pmr/p2pmr/dht/crash"
	"github.com/p2pmr/p2pmr/dht/kv"
)

// DefaultWarehouse is where a cluster keeps managed tables, as Hive does.
const DefaultWarehouse = "/user/hive/warehouse"

const (
	// catalogKeys holds what site.Txn is given.
	catalogKeys kv.Table = 'C'
	// queryOutput has a job's output stay in its draft, for its statement to read or publish.
	queryOutput = record.LocalPrefix + "/(the statement's result)"
	// partingTimeout bounds the calls that tidy up after a statement, even one that was interrupted.
	partingTimeout = 5 * time.Second
)

type clusterSite struct {
	*Client
	options SiteOptions
}

// Site returns the cluster as a site for queries. Its catalog is in the shards.
func (c *Client) Site(options SiteOptions) (_ site.Site, err error) {
	s := &clusterSite{c, options}
	s.options.Warehouse, err = s.Resolve(cmp.Or(options.Warehouse, DefaultWarehouse), false)
	return s, err
}

func (s *clusterSite) Files() fsys.FS { return s.allFiles(fsys.Local{}) }

func (s *clusterSite) Warehouse() string { return s.options.Warehouse }

func (s *clusterSite) Resolve(path string, local bool) (string, error) {
	scheme, path, err := site.SplitURI(path)
	switch {
	case err != nil || scheme == site.Objects:
		return path, err
	case scheme == site.Local || scheme == site.Bare && local:
		path, err = filepath.Abs(path)
		return record.LocalPrefix + path, err
	case !filepath.IsAbs(path): // as under Hadoop's commands
		path = atHome(path)
	}
	return rooted(path), nil
}

func (s *clusterSite) Slots(memory int64) (slots int) {
	for _, m := range s.cluster.Ring().Members() {
		slots += lead.Offer(m).Slots(worker.Resources{MilliCPUs: 1000, Memory: memory})
	}
	return slots
}

func parting(ctx context.Context, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), partingTimeout)
	defer cancel()
	return call(ctx)
}

func (s *clusterSite) Run(ctx context.Context, query site.Job) (site.Outcome, error) {
	handle, err := s.Submit(ctx, jobOfQuery(query, queryOutput), SubmitOptions{Scratch: s.options.Scratch})
	if err != nil {
		return site.Outcome{}, err
	}
	if query.OnStart != nil {
		query.OnStart(handle.ID())
	}
	result := &drafted{files: s.Client.Files(), id: namespace.ID(handle.id), close: func() error {
		return parting(ctx, func(ctx context.Context) error { return record.DropResult(ctx, s.cluster, handle.id) })
	}}
	status, err := handle.Wait(ctx, func(status JobStatus) {
		if query.OnProgress != nil {
			query.OnProgress(status.done())
		}
		if status.Waiting != "" && query.OnWaiting != nil {
			query.OnWaiting(status.Waiting)
		}
	})
	outcome := site.Outcome{ID: handle.ID(), Counters: status.Counters, Notes: status.Skipped}
	if ctx.Err() != nil {
		// If this fails, the job runs on, and its result goes with its history.
		_ = parting(ctx, func(ctx context.Context) error { _, err := handle.Kill(ctx); return err })
		_ = result.Close()
	}
	if err != nil {
		return outcome, err
	}
	if err = result.list(ctx); err == nil && query.Rows == nil {
		outcome.Staged = result
		return outcome, nil
	}
	for _, part := range result.listed {
		if err == nil {
			err = result.copy(ctx, query.Rows, part)
		}
	}
	_ = result.Close() // else it goes with the job's history
	return outcome, err
}

func (s *clusterSite) Stage(ctx context.Context) (site.Staging, error) {
	draft, err := s.files.NewDraft(ctx)
	if err != nil {
		return nil, err
	}
	return &drafting{drafted: drafted{files: s.Client.Files(), id: draft.ID, close: draft.Close}, ctx: ctx, kept: draft, folders: map[string]namespace.ID{}}, nil
}

func (s *clusterSite) Update(ctx context.Context, change func(site.Txn) error) error {
	var loose *site.Loose
	err := kv.Update(ctx, s.cluster, func(tx *kv.Txn) error {
		loose = &site.Loose{Txn: clusterTxn{ctx, tx}, Context: ctx, Files: s.Files(), Outside: outsideCluster}
		return change(loose)
	})
	if errors.Is(err, kv.ErrTooLarge) {
		return fmt.Errorf("%w; nothing was changed, so have the statement touch fewer partitions or files at a time", err)
	} else if err != nil {
		return err
	}
	return loose.Apply() // only now, since the transaction may have been tried many times
}

func outsideCluster(path string) (fsys.Tree, string, error) {
	switch {
	case fsys.IsObject(path):
		tree, err := objectStore()
		return tree, path, err
	case record.Local(path):
		return fsys.Local{}, localPath(path), nil
	}
	return nil, "", nil
}

// clusterTxn is a site.Txn.
type clusterTxn struct {
	ctx context.Context
	tx  *kv.Txn
}

func catalogKey(key string) []byte { return catalogKeys.Key(nil, []byte(key)...) }

func (t clusterTxn) Get(key string) ([]byte, bool, error) { return t.tx.Get(catalogKey(key)) }
func (t clusterTxn) Put(key string, value []byte)         { t.tx.Put(catalogKey(key), value) }
func (t clusterTxn) Delete(key string)                    { t.tx.Delete(catalogKey(key)) }
func (t clusterTxn) Mkdir(path string) error              { return namespace.Mkdir(t.tx, path) }
func (t clusterTxn) Move(from, to string) error           { return namespace.Move(t.tx, from, to) }

func (t clusterTxn) Scan(prefix string, each func(key string, value []byte) error) error {
	const page = 2000
	for left := kv.Prefix(catalogKey(prefix)); ; {
		entries, err := t.tx.Scan(left, page)
		for i := 0; i < len(entries) && err == nil; i++ {
			err = each(string(catalogKeys.Tail(entries[i].Key)), entries[i].Value)
		}
		if err != nil || len(entries) < page {
			return err
		}
		left.Start = kv.After(entries[page-1].Key)
	}
}

func (t clusterTxn) List(dir string) ([]fsys.Info, error) {
	entries, err := namespace.Within(t.tx).List(t.ctx, dir)
	return entries, unlessMissing(err)
}

func (t clusterTxn) Remove(path string, purge bool) error {
	return unlessMissing(namespace.Remove(t.tx, path, namespace.Removal{Recursive: true, SkipTrash: purge}))
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (t clusterTxn) Publish(staged site.Staged, name, to string) error {
	own, ok := staged.(interface{ draft() (namespace.ID, error) })
	if !ok {
		return errors.New("the files were staged elsewhere")
	}
	draft, err := own.draft()
	if err != nil {
		return err
	}
	crash.At("query.before-catalog")
	return namespace.PublishPart(t.tx, draft, name, to)
}
