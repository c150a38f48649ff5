package api

import (
	"cmp"
	"context"
	"io"
	"path/filepath"

	"github.com/p2pmr/p2pmr/api/home"
	"github.com/p2pmr/p2pmr/api/query/site"
	"github.com/p2pmr/p2pmr/api/query/site/disk"
	"github.com/p2pmr/p2pmr/blocks/format"
	"github.com/p2pmr/p2pmr/blocks/fsys"
	"github.com/p2pmr/p2pmr/blocks/s3"
)

// SiteOptions are the surroundings of HiveQL and Pig Latin. All may be left out.
type SiteOptions struct {
	// Warehouse is the folder of managed tables. It defaults to DefaultWarehouse on a cluster, and
	// otherwise to one beside the default data folder.
	Warehouse string
	// Scratch and Executable are as in RunOptions.
	Scratch, Executable string
	// Stderr gets notes, and what the scripts of an embedded query print.
	Stderr io.Writer
}

// LocalSite returns this machine's files as a site for queries, with the catalog in the warehouse.
func LocalSite(options SiteOptions) (site.Site, error) {
	if options.Warehouse == "" && home.Data() == "" {
		return nil, Usagef("there is no default warehouse, since HOME is not set; name a folder with --warehouse")
	}
	folder, err := filepath.Abs(cmp.Or(localPath(options.Warehouse), home.Data()+"-warehouse"))
	return &disk.Site{Folder: folder, Reach: s3.Beside(fsys.Local{}), Objects: objectStore, Execute: options.runHere}, err
}

func objectStore() (fsys.Tree, error) {
	store, err := s3.Default()
	if err != nil {
		return nil, err
	}
	return store, nil
}

func (o SiteOptions) runHere(ctx context.Context, query site.Job, output string) (site.Outcome, error) {
	options := RunOptions{Stdout: query.Rows, Scratch: o.Scratch, Executable: o.Executable}
	if query.Foreign {
		options.Stderr = o.Stderr
	}
	if query.OnProgress != nil {
		options.OnProgress = func(p Progress) { query.OnProgress(p.done()) }
	}
	progress, err := Run(ctx, jobOfQuery(query, output), options)
	return site.Outcome{Counters: progress.Counters, Notes: progress.Skipped}, err
}

func jobOfQuery(query site.Job, output string) Job {
	job := Job{
		Name: query.Name, query: &query, Inputs: query.Inputs, Output: output, Files: query.Files, Archives: query.Archives,
		Memory: query.Memory, Queue: query.Queue, Timeout: query.Timeout, NoTwins: query.NoTwins,
	}
	if query.Rows == nil {
		job.OutputFormat.Kind = format.Null
	}
	return job
}

// done is the share of all tasks' work that is done.
func (p Progress) done() float64 {
	var done, tasks float64
	for _, s := range p.Stages {
		done, tasks = done+s.Fraction*float64(s.Tasks), tasks+float64(s.Tasks)
	}
	return done / max(tasks, 1)
}
