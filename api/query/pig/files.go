package pig

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/p2pmr/p2pmr/api/query/site"
	"github.com/p2pmr/p2pmr/blocks/fsys"
)

// resolve returns the one spelling of a path, which may be relative to the folder of cd.
func (s *Session) resolve(name string) (string, error) {
	if scheme, _, err := site.SplitURI(name); err == nil && scheme == site.Bare && s.dir != "" && !path.IsAbs(name) {
		if fsys.IsObject(s.dir) {
			return s.site.Resolve(fsys.Join(s.dir, name), false)
		}
		name = path.Join(s.dir, name)
	}
	return s.site.Resolve(name, false)
}

// matches returns what a path or glob names.
func (s *Session) matches(ctx context.Context, name string) ([]fsys.Info, error) {
	resolved, err := s.resolve(name)
	if err != nil {
		return nil, err
	}
	return fsys.Glob(ctx, s.site.Files(), resolved)
}

func (s *Session) fileCommand(ctx context.Context, verb string, args []string) error {
	switch verb {
	case "cp", "mv", "copyfromlocal", "copytolocal":
		if len(args) != 2 {
			return fmt.Errorf("write %s FROM TO", verb)
		}
		return s.transfer(ctx, verb, args[0], args[1])
	case "pwd":
		dir, err := s.resolve(".")
		if err != nil {
			return err
		}
		return s.println(dir)
	case "cd":
		return s.changeDir(ctx, args)
	}
	if len(args) == 0 && verb == "ls" {
		args = []string{"."}
	} else if len(args) == 0 {
		return fmt.Errorf("write %s PATH", verb)
	}
	for _, name := range args {
		if err := s.onPath(ctx, verb, name); err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) changeDir(ctx context.Context, args []string) error {
	if len(args) == 0 {
		s.dir = ""
		return nil
	}
	found, err := s.matches(ctx, args[0])
	if err != nil {
		return err
	} else if len(args) > 1 || len(found) > 1 || !found[0].Dir {
		return fmt.Errorf("%s is not one folder", strings.Join(args, " "))
	}
	s.dir = found[0].Path
	return nil
}

func (s *Session) onPath(ctx context.Context, verb, name string) error {
	if verb == "mkdir" {
		dir, err := s.resolve(name)
		if err != nil {
			return err
		}
		return s.site.Update(ctx, func(txn site.Txn) error { return txn.Mkdir(dir) })
	}
	found, err := s.matches(ctx, name)
	if verb == "rmf" && errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for i := 0; i < len(found) && err == nil && (verb == "rm" || verb == "rmf"); i++ { // before any of them goes
		err = s.removable(found[i].Path)
	}
	for i := 0; i < len(found) && err == nil; i++ {
		switch verb {
		case "ls":
			err = s.eachEntry(ctx, found[i], s.list)
		case "cat":
			err = s.eachEntry(ctx, found[i], func(file fsys.Info) error {
				if hidden := strings.ContainsAny(path.Base(file.Path)[:1], "._"); file.Dir || hidden && found[i].Dir {
					return nil
				}
				return s.copyOut(ctx, file, s.options.Stdout)
			})
		default:
			err = s.site.Update(ctx, func(txn site.Txn) error { return txn.Remove(found[i].Path, false) })
		}
	}
	return err
}

// removable refuses the folders that a parameter left empty tends to name. One that cannot be resolved is not there to lose.
func (s *Session) removable(name string) error {
	if dir, err := s.resolve("."); err == nil && fsys.Holds(name, dir) {
		return fmt.Errorf("%s holds the working folder, and so is not removed", name)
	} else if dir, err := s.site.Resolve(".", false); err == nil && fsys.Holds(name, dir) {
		return fmt.Errorf("%s holds the folder that the session started in, and so is not removed", name)
	}
	if home, err := os.UserHomeDir(); err == nil {
		if home, err := s.site.Resolve(home, true); err == nil && fsys.Holds(name, home) {
			return fmt.Errorf("%s holds your home folder, and so is not removed", name)
		}
	}
	return nil
}

// eachEntry visits a file, or the entries of a folder.
func (s *Session) eachEntry(ctx context.Context, of fsys.Info, visit func(fsys.Info) error) error {
	if !of.Dir {
		return visit(of)
	}
	for entry, err := range fsys.Entries(ctx, s.site.Files(), of.Path) {
		if err == nil {
			err = visit(entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) list(entry fsys.Info) error {
	if entry.Dir {
		return s.println(entry.Path + "\t<dir>")
	}
	return s.println(fmt.Sprintf("%s\t%d", entry.Path, entry.Size))
}

func (s *Session) copyOut(ctx context.Context, info fsys.Info, to io.Writer) error {
	file, err := s.site.Files().Open(ctx, info)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, io.NewSectionReader(file, 0, info.Size))
	return errors.Join(err, file.Close())
}

// transfer copies or moves. A target that is a folder gets the source under its own name.
func (s *Session) transfer(ctx context.Context, verb, from, to string) error {
	resolve := func(name string, local bool) (string, error) {
		if local {
			return s.site.Resolve(name, true)
		}
		return s.resolve(name)
	}
	from, err := resolve(from, verb == "copyfromlocal")
	if err != nil {
		return err
	} else if to, err = resolve(to, verb == "copytolocal"); err != nil {
		return err
	}
	found, err := fsys.Glob(ctx, s.site.Files(), from)
	if err != nil {
		return err
	}
	into, _ := s.site.Files().Stat(ctx, to) // what cannot be seen is no folder
	if len(found) > 1 && !into.Dir {
		return fmt.Errorf("%s names several files, so %s must be a folder", from, to)
	}
	for i := 0; i < len(found) && err == nil; i++ {
		target := to
		if into.Dir {
			target = fsys.Join(to, path.Base(found[i].Path))
		}
		if verb == "mv" {
			err = s.site.Update(ctx, func(txn site.Txn) error { return txn.Move(found[i].Path, target) })
		} else {
			err = s.copy(ctx, found[i], target)
		}
	}
	return err
}

func (s *Session) copy(ctx context.Context, from fsys.Info, to string) (err error) {
	staging, err := s.site.Stage(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, staging.Close()) }()
	var stage func(entry fsys.Info) error
	stage = func(entry fsys.Info) error {
		if entry.Dir {
			return s.eachEntry(ctx, entry, stage)
		}
		file, err := staging.Create("copy" + strings.TrimPrefix(entry.Path, from.Path))
		if err != nil {
			return err
		}
		return errors.Join(s.copyOut(ctx, entry, file), file.Close())
	}
	if err := stage(from); err != nil {
		return err
	}
	return s.site.Update(ctx, func(txn site.Txn) error { return publish(txn, staging, "copy", to) })
}
