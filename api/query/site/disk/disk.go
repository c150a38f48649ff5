// Package disk is the site of an embedded query: this machine's files, with the catalog in the warehouse.
package disk

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/p2pmr/p2pmr/api/hbase/model"
	"github.com/p2pmr/p2pmr/api/query/site"
	"github.com/p2pmr/p2pmr/blocks/fsys"
	"github.com/p2pmr/p2pmr/coordinator/local"
	"github.com/p2pmr/p2pmr/coordinator/worker"
)

// stateFolder, in the warehouse, holds the catalog and what is staged.
const stateFolder = ".p2pmr"

// Site is a site.Site.
type Site struct {
	// Folder is the warehouse, as an absolute path. It is made when something is first written.
	Folder string
	// Reach reads local files, and objects.
	Reach fsys.FS
	// Objects, if not nil, returns the object store.
	Objects func() (fsys.Tree, error)
	// Execute runs a job. Unless that has Rows, it leaves its side outputs in a new folder named output.
	Execute func(ctx context.Context, job site.Job, output string) (site.Outcome, error)

	last known
}

// Files implements site.Site.
func (s *Site) Files() fsys.FS { return s.Reach }

// Warehouse implements site.Site.
func (s *Site) Warehouse() string { return s.Folder }

// Slots implements site.Site.
func (s *Site) Slots(memory int64) int {
	return max(1, worker.Machine().Slots(worker.Resources{MilliCPUs: 1000, Memory: memory}))
}

// Tables implements site.Site.
func (*Site) Tables() model.Tables { return nil }

// Platforms implements site.Site.
func (*Site) Platforms() []string { return nil }

// Resolve implements site.Site.
func (s *Site) Resolve(path string, _ bool) (string, error) {
	scheme, path, err := site.SplitURI(path)
	switch {
	case err != nil || scheme == site.Objects:
		return path, err
	case scheme == site.Cluster:
		return "", fmt.Errorf("hdfs:%s is a path of a cluster, and --local reads only this machine's; drop one of the two", path)
	}
	return filepath.Abs(path)
}

func (s *Site) state(name string) string { return filepath.Join(s.Folder, stateFolder, name) }

// Run implements site.Site.
func (s *Site) Run(ctx context.Context, job site.Job) (site.Outcome, error) {
	if job.Rows != nil {
		return s.Execute(ctx, job, "")
	}
	files, err := s.stage()
	if err != nil {
		return site.Outcome{}, err
	}
	outcome, err := s.Execute(ctx, job, files.root)
	if err != nil {
		return outcome, errors.Join(err, files.Close())
	}
	outcome.Staged = files
	return outcome, nil
}

// Stage implements site.Site.
func (s *Site) Stage(context.Context) (site.Staging, error) { return s.stage() }

func (s *Site) stage() (*staged, error) {
	if err := s.makeState(); err != nil {
		return nil, err
	}
	dir, err := local.NewTempDir(s.state(""), "staged-", 0o700)
	if err != nil {
		return nil, fmt.Errorf("cannot write in the warehouse %s: %w", s.Folder, err)
	}
	return &staged{dir: dir, root: filepath.Join(dir.Path, "files")}, nil
}

func (s *Site) makeState() error {
	if err := os.MkdirAll(s.state(""), 0o777); err != nil {
		return fmt.Errorf("cannot make the warehouse %s: %w; give --warehouse a folder that you may write", s.Folder, errors.Unwrap(err))
	}
	return nil
}

// staged is a folder that does not outlive the process.
type staged struct {
	fsys.Local
	dir  *local.TempDir
	root string
}

func (s *staged) Files() (files []fsys.Info) {
	// What cannot be listed is not published, and Publish reports that.
	_ = filepath.WalkDir(s.root, func(path string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(path, s.root+"/")
		if err == nil && !entry.IsDir() && name != "_SUCCESS" {
			var info fsys.Info
			info, err = s.Stat(context.Background(), path)
			info.Path = name
			files = append(files, info)
		}
		return err
	})
	return files
}

func (s *staged) Create(name string) (io.WriteCloser, error) {
	path := filepath.Join(s.root, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	return syncedFile{file}, err
}

func (s *staged) Close() error { return s.dir.Remove() }

type syncedFile struct{ *os.File }

func (f syncedFile) Close() error { return errors.Join(f.Sync(), f.File.Close()) }
