package foreign

import (
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed" // the runner of Python files
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/p2pmr/p2pmr/api/gobuild"
	"github.com/p2pmr/p2pmr/api/query/site"
	"github.com/p2pmr/p2pmr/api/query/source"
	"github.com/p2pmr/p2pmr/api/udf/jsonl"
	"github.com/p2pmr/p2pmr/blocks/fsys"
	"github.com/p2pmr/p2pmr/coordinator/local"
	"github.com/p2pmr/p2pmr/coordinator/worker"
)

//go:embed runner.py
var runner string

const (
	runnerName = "p2pmr_runner.py"
	// sidePrefix and an ID name a program's folder among a job's side files.
	sidePrefix = "p2pmr-functions-"
	// describeTimeout is how long a program has to list its functions.
	describeTimeout = time.Minute
)

// Program is a folder of files that serve functions.
type Program struct {
	// ID is a digest of Files, with their contents.
	ID    string   `json:"id"`
	Files []string `json:"files"`
	// Main is the file to run. Without one, there is a binary for each platform.
	Main string `json:"main,omitempty"`
}

func binaryFor(platform string) string { return "p2pmr-" + strings.ReplaceAll(platform, "/", "-") }

func (p Program) command(ctx context.Context, dir string) (*exec.Cmd, error) {
	switch binary := binaryFor(worker.Platform); {
	case slices.Contains(p.Files, runnerName):
		return exec.CommandContext(ctx, "python3", "-B", "-u", filepath.Join(dir, runnerName), filepath.Join(dir, p.Main)), nil
	case p.Main == "" && !slices.Contains(p.Files, binary):
		return nil, fmt.Errorf("it was not built for %s; create it again, now that the cluster has such a node", worker.Platform)
	default:
		return exec.CommandContext(ctx, filepath.Join(dir, cmp.Or(p.Main, binary))), nil
	}
}

// Module is a program, and what it offers.
type Module struct {
	Program    Program
	Signatures []jsonl.Signature
}

// Function returns the one that the program calls entry, or says that there is none.
func (m *Module) Function(name, entry string) (*Function, error) {
	f := &Function{Name: name, Program: m.Program}
	var known []string
	for _, s := range m.Signatures {
		if known = append(known, s.Name); s.Name == entry {
			f.Signatures = append(f.Signatures, s)
		}
	}
	if f.Signatures == nil {
		return nil, fmt.Errorf("the program has no function %s%s", entry, cmp.Or(source.Suggest(entry, known), "; it has "+strings.Join(known, ", ")))
	}
	return f, nil
}

// Library holds a session's programs in a temporary folder. The zero value is ready, and must be closed.
type Library struct {
	// Scratch is where the folder is made. It defaults to the system's temporary folder.
	Scratch string

	dir  *local.TempDir
	used map[string]bool
}

// Close removes the programs.
func (l *Library) Close() error {
	dir := l.dir
	if l.dir, l.used = nil, nil; dir == nil {
		return nil
	}
	return dir.Remove()
}

// Folder returns where a program is, once it has been loaded or fetched.
func (l *Library) Folder(p Program) string { return filepath.Join(l.dir.Path, p.ID) }

// SideFiles returns the programs that were loaded or fetched since Forget, as a job takes them.
func (l *Library) SideFiles() (files []string) {
	for _, id := range slices.Sorted(maps.Keys(l.used)) {
		files = append(files, filepath.Join(l.dir.Path, id)+"#"+sidePrefix+id)
	}
	return files
}

// Forget empties SideFiles.
func (l *Library) Forget() { clear(l.used) }

func (l *Library) newFolder() (string, error) {
	if l.dir == nil {
		scratch, err := filepath.Abs(cmp.Or(l.Scratch, os.TempDir()))
		if err != nil {
			return "", err
		} else if l.dir, err = local.NewTempDir(scratch, "p2pmr-", 0o700); err != nil {
			return "", err
		}
		l.used = map[string]bool{}
	}
	return os.MkdirTemp(l.dir.Path, "new")
}

// OnDisk returns a path of this machine, which a bare one is, or that of a copy of the file that a URI names.
func (l *Library) OnDisk(ctx context.Context, where site.Site, written string) (string, error) {
	scheme, path, err := site.SplitURI(written)
	if err != nil || scheme == site.Bare || scheme == site.Local {
		return path, err
	} else if path, err = where.Resolve(written, false); err != nil {
		return "", err
	}
	dir, err := l.newFolder()
	if err != nil {
		return "", err
	} else if err = copyInto(ctx, dir, where.Files(), path); errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%s does not exist; check the path", written)
	}
	return filepath.Join(dir, filepath.Base(path)), err
}

// gather adds the program that fill writes into a folder.
func (l *Library) gather(fill func(dir string) error) (p Program, err error) {
	dir, err := l.newFolder()
	if err != nil {
		return p, err
	}
	defer os.RemoveAll(dir)
	if err := fill(dir); err != nil {
		return p, err
	} else if p, err = identify(dir); err != nil {
		return p, err
	} else if err := os.Rename(dir, l.Folder(p)); err != nil && !errors.Is(err, fs.ErrExist) {
		return p, err
	}
	l.used[p.ID] = true
	return p, nil
}

func identify(dir string) (p Program, _ error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return p, err
	}
	whole := sha256.New()
	for _, entry := range entries {
		file, err := os.Open(filepath.Join(dir, entry.Name()))
		if err != nil {
			return p, err
		}
		one := sha256.New()
		_, err = io.Copy(one, file)
		if err := errors.Join(err, file.Close()); err != nil {
			return p, err
		}
		fmt.Fprintf(whole, "%q%x", entry.Name(), one.Sum(nil))
		p.Files = append(p.Files, entry.Name())
	}
	p.ID = hex.EncodeToString(whole.Sum(nil)[:16])
	return p, nil
}

func copyInto(ctx context.Context, dir string, files fsys.FS, path string) error {
	info, err := files.Stat(ctx, path)
	if err != nil {
		return err
	} else if info.Dir {
		return fmt.Errorf("%s is a folder; name its files", path)
	}
	from, err := files.Open(ctx, info)
	if err != nil {
		return err
	}
	defer from.Close()
	return fsys.WriteFile(filepath.Join(dir, filepath.Base(path)), io.NewSectionReader(from, 0, info.Size), 0o500)
}

// Load takes a Go package, a Python file or any other program on this machine, with files that are to lie
// beside it, and runs it to learn its functions. Go is built for the platforms of where, if it has any.
func (l *Library) Load(ctx context.Context, where site.Site, path string, beside ...string) (*Module, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s does not exist; check the path", path)
	} else if err != nil {
		return nil, err
	}
	platforms, main := []string{worker.Platform}, ""
	if !gobuild.IsSource(info) {
		platforms, main, beside = nil, filepath.Base(path), append(slices.Clip(beside), path)
	} else {
		platforms = slices.Compact(slices.Sorted(slices.Values(append(platforms, where.Platforms()...))))
	}
	m := &Module{}
	m.Program, err = l.gather(func(dir string) (err error) {
		if filepath.Ext(main) == ".py" {
			err = fsys.WriteFile(filepath.Join(dir, runnerName), strings.NewReader(runner), 0o500)
		}
		for i := 0; i < len(platforms) && err == nil; i++ {
			err = gobuild.Build(ctx, path, platforms[i], filepath.Join(dir, binaryFor(platforms[i])), l.dir.Path)
		}
		for i := 0; i < len(beside) && err == nil; i++ {
			err = copyInto(ctx, dir, fsys.Local{}, beside[i])
		}
		return err
	})
	if m.Program.Main = main; err != nil {
		return nil, err
	}
	return m, m.describe(ctx, path, l.Folder(m.Program))
}

func (m *Module) describe(ctx context.Context, path, dir string) (err error) {
	c, err := launch(ctx, m.Program, dir, setup{subject: path, timeout: describeTimeout, alone: true})
	if err != nil {
		return err
	}
	defer c.stop()
	results, err := c.exchange(path, []byte(`{"op":"`+jsonl.Describe+`"}`+"\n"))
	if err != nil {
		return err
	} else if len(results) == 0 {
		return fmt.Errorf("%s has no functions; define some at the top of a Python file, or give them to udf.Main", path)
	} else if err := json.Unmarshal([]byte("["+strings.Join(results, ",")+"]"), &m.Signatures); err != nil {
		return fmt.Errorf("%s describes its functions wrongly: %w", path, err)
	}
	return nil
}

// Fetch gets a program from the folder that keeps it, unless it is here already. It runs nothing.
// Those who may write files but not run code thus cannot change what a function does.
func (l *Library) Fetch(ctx context.Context, files fsys.FS, folder string, p Program) error {
	if l.dir != nil {
		if _, err := os.Stat(l.Folder(p)); err == nil {
			l.used[p.ID] = true
			return nil
		}
	}
	got, err := l.gather(func(dir string) (err error) {
		for i := 0; i < len(p.Files) && err == nil; i++ {
			err = copyInto(ctx, dir, files, fsys.Join(folder, p.Files[i]))
		}
		return err
	})
	if errors.Is(err, fs.ErrNotExist) || err == nil && got.ID != p.ID {
		delete(l.used, got.ID)
		return fmt.Errorf("its program in %s was changed or removed; drop the function and create it again", folder)
	}
	return err
}
