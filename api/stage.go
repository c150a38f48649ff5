package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/p2pmr/p2pmr/api/hadoop/pipes"
	"github.com/p2pmr/p2pmr/api/jobs"
	"github.com/p2pmr/p2pmr/api/mr"
	"github.com/p2pmr/p2pmr/api/query/stages"
	"github.com/p2pmr/p2pmr/api/streaming"
	"github.com/p2pmr/p2pmr/blocks/fsys"
	"github.com/p2pmr/p2pmr/coordinator/jobpb"
	"github.com/p2pmr/p2pmr/coordinator/local"
	"github.com/p2pmr/p2pmr/coordinator/plan"
	"github.com/p2pmr/p2pmr/coordinator/task"
	"github.com/p2pmr/p2pmr/coordinator/worker"
)

// Load builds the programs that p2pmr itself holds: built-ins, scripts and queries.
func Load(spec *jobpb.Spec) (task.Program, error) {
	if spec.Query != nil {
		return stages.Load(spec)
	}
	if spec.Scripts.GetPipes() != nil {
		return pipes.Load(spec)
	}
	if spec.Scripts != nil {
		return streaming.Load(spec)
	}
	b, ok := jobs.Find(spec.Builtin)
	if !ok {
		return nil, fmt.Errorf("this version of p2pmr has no built-in job %q; upgrade the node", spec.Builtin)
	}
	return mr.Loader(b.Build)(spec)
}

// staged is a job whose program is built, and whose files are gathered in a scratch folder.
type staged struct {
	spec    *jobpb.Spec
	shape   *jobpb.Shape
	dir     *local.TempDir
	folder  worker.Folder
	sources map[string]string // of each side file, by its name
	workers worker.Pool
	// listed, if not nil, has the inputs, which a query has listed already.
	listed fsys.FS
}

// stage readies a job to run here and on the given platforms. The result must be closed.
func stage(ctx context.Context, job *Job, scratch string, platforms []string, notes io.Writer) (*staged, error) {
	if err := job.check(); err != nil {
		return nil, err
	}
	scratch = cmp.Or(scratch, os.TempDir())
	dir, err := local.NewTempDir(scratch, "p2pmr-", 0o700)
	if err != nil {
		return nil, fmt.Errorf("scratch folder %s cannot be used: %w; give --scratch another", scratch, err)
	}
	s := &staged{spec: job.spec(), dir: dir, folder: worker.Folder(dir.Path), sources: map[string]string{}}
	s.workers.MaxIdle = 1
	if err := s.gather(ctx, job, platforms); err != nil {
		return nil, errors.Join(err, s.close())
	}
	if err := s.checkScripts(ctx, platforms != nil, notes); err != nil {
		return nil, errors.Join(err, s.close())
	}
	if err := plan.Bind(s.spec, s.shape); err != nil {
		return nil, errors.Join(&UsageError{err.Error()}, s.close())
	}
	if !slices.ContainsFunc(s.shape.Steps, func(step *jobpb.Step) bool { return len(step.From) > 0 }) && job.Reducers > 0 {
		fmt.Fprintf(notes, "%s groups nothing, so --reducers has no effect\n", s.spec.Name)
	}
	return s, nil
}

func (s *staged) close() error {
	s.workers.Close()
	return s.dir.Remove()
}

func (s *staged) gather(ctx context.Context, job *Job, platforms []string) (err error) {
	if err := os.Mkdir(s.folder.Files(), 0o700); err != nil {
		return err
	}
	for _, file := range job.Files {
		if err := s.addFlag(ctx, file); err != nil {
			return err
		}
	}
	for _, archive := range job.Archives {
		if err := s.addArchive(ctx, archive); err != nil {
			return err
		}
	}
	switch {
	case job.query != nil:
		s.spec.Query, s.listed = job.query.Query, job.query.Listed
	case job.hasScripts():
		err = s.addScripts(ctx, job)
	case job.isBuiltin():
		s.spec.Builtin = job.Program
	default:
		return s.addProgram(ctx, job.Program, platforms)
	}
	if err != nil {
		return err
	}
	if s.shape, err = task.Describe(Load, s.spec); err != nil {
		return &UsageError{err.Error()}
	}
	return nil
}

// addFlag adds what --file names.
func (s *staged) addFlag(ctx context.Context, flag string) error {
	path, name, err := pathAndName("--file", flag)
	if err != nil {
		return err
	}
	return s.add(ctx, name, path)
}

// pathAndName reads the PATH[#NAME] of a flag.
func pathAndName(flag, value string) (path, name string, err error) {
	path = value
	if _, err := os.Stat(value); err != nil && strings.Contains(value, "#") {
		cut := strings.LastIndex(value, "#")
		path, name = value[:cut], value[cut+1:]
	}
	name = filepath.Clean(cmp.Or(name, filepath.Base(path)))
	if !filepath.IsLocal(name) || name == "." {
		return "", "", Usagef("%s %s has no name inside the task's folder; write it as PATH#NAME", flag, value)
	}
	return path, name, nil
}

// add copies a file or folder, so that tasks see it as it is now and cannot change the original.
func (s *staged) add(ctx context.Context, name, path string) error {
	info, err := fsys.Local{}.Stat(ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s does not exist; check the path given to --file", path)
	} else if err != nil {
		return err
	}
	if info.Dir {
		entries, err := fsys.Local{}.List(ctx, path)
		for _, e := range entries {
			if err == nil {
				err = s.add(ctx, filepath.Join(name, filepath.Base(e.Path)), e.Path)
			}
		}
		return err
	}
	source := filepath.Clean(string(info.Ref))
	if earlier, ok := s.sources[name]; ok {
		if earlier == source {
			return nil
		}
		return Usagef("both %s and %s would be %s in the task's folder; rename one with --file PATH#NAME", earlier, source, name)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	s.record(name, source)
	return fsys.WriteFile(filepath.Join(s.folder.Files(), name), file, 0o500)
}

func (s *staged) record(name, source string) {
	s.sources[name] = source
	s.spec.Files = append(s.spec.Files, &jobpb.SideFile{Name: name})
}
