package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/api/hadoop/shell"
	"github.com/p2pmr/p2pmr/api/query/engine"
	"github.com/p2pmr/p2pmr/api/query/site"
	"github.com/p2pmr/p2pmr/api/query/source"
	"github.com/p2pmr/p2pmr/api/units"
	"github.com/p2pmr/p2pmr/node/settings"
)

// heapFloor is held, and never touched, so that the collector does not run every few milliseconds
// while a query's small heap grows.
const heapFloor = 16 << 20

// queryFlags is what `sql` and `pig` share.
type queryFlags struct {
	local     bool
	warehouse string
	settings  engine.Settings
	line      *statusLine
}

func addQueryFlags(cmd *cobra.Command) *queryFlags {
	q, f := &queryFlags{settings: engine.Settings{Memory: engine.DefaultMemory}}, cmd.Flags()
	f.BoolVar(&q.local, "local", false, "run here on local files, with no cluster")
	f.Var((*units.Size)(&q.settings.Memory), "memory", "memory for each task")
	f.StringVar(&q.settings.Queue, "queue", "", "the cluster's `QUEUE` for the jobs")
	f.String(settings.Scratch, "", "`FOLDER` for intermediate files (default: the temporary folder)")
	return q
}

// at calls use with the site that the flags name.
func (q *queryFlags) at(cmd *cobra.Command, use func(site.Site) error) error {
	if q.local && cmd.Flags().Changed(settings.Cluster) {
		return api.Usagef("--local runs with no cluster; drop it or --cluster")
	} else if q.settings.Memory < api.MinMemory {
		return api.Usagef("--memory %s is too little; give a task at least %s", units.Size(q.settings.Memory), units.Size(api.MinMemory))
	}
	scratch, err := scratchDir(cmd)
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	defer runtime.KeepAlive(make([]byte, heapFloor))
	q.showProgress()
	defer q.line.clear()
	q.settings.Scratch = scratch
	options := api.SiteOptions{Warehouse: q.warehouse, Scratch: scratch, Executable: self, Stderr: q.settings.Stderr}
	if q.local {
		here, err := api.LocalSite(options)
		if err != nil {
			return err
		}
		return use(here)
	}
	c, err := connect(cmd)
	if errors.Is(err, api.ErrUnreachable) {
		return fmt.Errorf("%w; or add --local to work on this machine's files", err)
	} else if err != nil {
		return err
	}
	defer c.Close()
	cluster, err := c.Site(options)
	if err != nil {
		return err
	}
	return c.Explain(use(cluster))
}

func (q *queryFlags) showProgress() {
	progress := newJobProgress()
	q.line, q.settings.Stderr = progress.statusLine, progress.notes()
	q.settings.OnProgress = func(done float64) { progress.show(bar(done, 30)) }
	q.settings.OnWaiting = progress.wait
}

// fileShell runs `hadoop fs` for a statement.
func (q *queryFlags) fileShell(ctx context.Context, cmd *cobra.Command, dir string, args []string, out io.Writer) error {
	env, err := hadoopEnv(cmd)
	if err != nil {
		return err
	}
	words := args
	if env.Stdout, env.Dir = out, dir; q.local {
		env.Connect, words = nil, append([]string{"-fs", "file:///"}, args...)
	}
	if status := shell.Main(ctx, env, words); status != 0 {
		return fmt.Errorf("the file command failed with status %d", status)
	}
	return nil
}

// readScript reads a file of statements. The name - is stdin.
func readScript(name string) (*source.Text, error) {
	file := os.Stdin
	if name == "-" {
		name = ""
	} else {
		var err error
		if file, err = os.Open(name); err != nil {
			return nil, fmt.Errorf("cannot read the script %s: %w", name, errors.Unwrap(err))
		}
		defer file.Close()
	}
	return source.Read(name, file, source.MaxScript)
}
