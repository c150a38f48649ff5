package hive

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/p2pmr/p2pmr/api/query/hive/show"
	"github.com/p2pmr/p2pmr/api/query/hive/syntax"
	"github.com/p2pmr/p2pmr/api/query/site"
	"github.com/p2pmr/p2pmr/blocks/fsys"
)

var errJar = errors.New("JARs are not supported, since Java code does not run here; write the function in Go or Python, or use a macro or TRANSFORM")

// resource is a file or archive for scripts. Tasks get it from onDisk, which is a path of this machine.
type resource struct{ kind, written, onDisk string }

// resources are those of a session. Those of other file systems are copied into folder.
type resources struct {
	all    []resource
	folder string
}

func (r *resources) onDisk(kind string) (paths []string) {
	for _, one := range r.all {
		if one.kind == kind {
			paths = append(paths, one.onDisk)
		}
	}
	return paths
}

func (r *resources) close() error { return os.RemoveAll(r.folder) }

func (r *run) manageResources(s *syntax.Resources) error {
	named := func(one resource) bool {
		return one.kind == s.Kind && (len(s.Paths) == 0 || slices.Contains(s.Paths, one.written) || slices.Contains(s.Paths, one.onDisk))
	}
	switch {
	case s.Verb == "list":
		result := &show.Result{Columns: []string{"resource"}}
		for _, one := range r.resources.all {
			if named(one) {
				result.Add(one.written)
			}
		}
		return r.results.table(result)
	case s.Verb == "delete":
		r.resources.all = slices.DeleteFunc(r.resources.all, named)
		return nil
	case s.Kind == "jar":
		return errJar
	}
	for _, written := range s.Paths {
		name, alias, aliased := strings.Cut(written, "#")
		onDisk, err := r.fetch(name)
		if err != nil {
			return err
		} else if aliased {
			onDisk += "#" + alias
		}
		// Tasks know it by its last name, so it takes the place of any other of that name.
		r.resources.all = slices.DeleteFunc(r.resources.all, func(one resource) bool { return filepath.Base(one.onDisk) == filepath.Base(onDisk) })
		r.resources.all = append(r.resources.all, resource{s.Kind, written, onDisk})
	}
	return nil
}

// locate finds a file that a command names. A bare path is this machine's.
func (r *run) locate(name string) (fsys.Info, error) {
	scheme, _, _ := site.SplitURI(name) // Resolve reports any error
	resolved, err := r.paths().Resolve(name, scheme == site.Bare)
	if err != nil {
		return fsys.Info{}, err
	}
	info, err := r.site.Files().Stat(r.ctx, resolved)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%s does not exist; check the path", name)
	}
	return info, err
}

func (r *run) fetch(name string) (string, error) {
	info, err := r.locate(name)
	if onDisk, local := r.paths().OnDisk(info.Path); local || err != nil {
		return onDisk, err
	} else if info.Dir {
		return "", fmt.Errorf("%s is a folder; add its files, or an archive of it", name)
	}
	if r.resources.folder == "" {
		if r.resources.folder, err = os.MkdirTemp("", "p2pmr-resources-"); err != nil {
			return "", err
		}
	}
	onDisk := filepath.Join(r.resources.folder, path.Base(info.Path))
	return onDisk, r.copyFile(info, func() (io.WriteCloser, error) { return os.OpenFile(onDisk, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o700) })
}
