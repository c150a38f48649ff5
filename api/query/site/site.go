// Package site is all that the query languages see of where they run: this machine, or a cluster.
package site

import (
	"context"
	"io"
	"time"

	"github.com/p2pmr/p2pmr/api/hbase/model"
	"github.com/p2pmr/p2pmr/blocks/fsys"
)

// Site is files, a catalog and a runner of jobs. It is safe for concurrent use.
type Site interface {
	// Files reads paths that Resolve has given.
	Files() fsys.FS
	// Resolve returns the one spelling of a path or URI as a user wrote it. With local, a bare path is this machine's.
	Resolve(path string, local bool) (string, error)
	// Warehouse is the folder of managed tables.
	Warehouse() string
	// Slots is how many tasks of that memory can run at once.
	Slots(memory int64) int
	// Tables is a cluster's HBase tables, and Platforms those of its nodes. One machine has nil for both.
	Tables() model.Tables
	Platforms() []string

	// Run runs a job to its end, and kills it if ctx ends. The caller closes what it has staged.
	Run(ctx context.Context, job Job) (Outcome, error)
	// Stage starts a set of files that this process writes. The caller closes it.
	Stage(ctx context.Context) (Staging, error)
	// Update applies all that change does, or none of it, but for files that are Loose. It may call
	// change again if a rival came between.
	Update(ctx context.Context, change func(Txn) error) error
}

// Job is the stages of one statement.
type Job struct {
	Name string
	// Query is the program, as package stages encodes it.
	Query []byte
	// Inputs are NAME=PATH.
	Inputs []string
	// Listed is where the job looks those up: it has their files as they were when the statement was planned.
	Listed fsys.FS
	// Files and Archives are what tasks find in their folder, as PATH or PATH#NAME on this machine.
	Files, Archives []string
	// Foreign means that tasks run users' code, and so need processes of their own.
	Foreign bool
	// NoTwins keeps a straggler from getting a second attempt beside it.
	NoTwins bool
	Memory  int64
	Queue   string
	// Timeout is how long a task may make no progress: 0 for the default, and negative for ever.
	Timeout time.Duration
	// Rows, if not nil, gets the job's parts in order. Otherwise its side outputs are staged.
	Rows io.Writer
	// OnStart, if not nil, is told the job's ID on a cluster.
	OnStart func(id string)
	// OnProgress, if not nil, is told now and then how much of the job is done, from 0 to 1.
	OnProgress func(done float64)
	// OnWaiting, if not nil, is told what the job lacks while it makes no progress.
	OnWaiting func(sentence string)
}

// Outcome is what a job has left.
type Outcome struct {
	// ID is the job's on a cluster.
	ID       string
	Counters map[string]map[string]int64
	// Notes are the sentences that tasks have listed.
	Notes  []string
	Staged Staged // nil if the job had Rows
}

// Staged is files that are durable, and that nobody sees until a Txn publishes them.
type Staged interface {
	// Files lists them in order of their paths within the set.
	Files() []fsys.Info
	Open(ctx context.Context, file fsys.Info) (fsys.File, error)
	// Close drops those that were not published.
	Close() error
}

// Staging is a Staged that is being written.
type Staging interface {
	Staged
	// Create adds a file, once it is closed. No name may come twice.
	Create(name string) (io.WriteCloser, error)
}

// Txn changes the catalog and files together. Its reads see its own changes.
type Txn interface {
	Get(key string) (value []byte, found bool, err error)
	// Scan calls each for the keys with a prefix, in order.
	Scan(prefix string, each func(key string, value []byte) error) error
	Put(key string, value []byte)
	Delete(key string)

	// List returns the entries of a folder. A missing one has none.
	List(dir string) ([]fsys.Info, error)
	// Mkdir, Move and Publish make missing parents. The last two refuse a name that exists.
	Mkdir(path string) error
	Move(from, to string) error
	// Publish gives a name to a staged file, or to a folder of them.
	Publish(staged Staged, name, to string) error
	// Remove takes away a file or folder, if it exists: into the trash, where there is one, unless purge is set.
	Remove(path string, purge bool) error
}
