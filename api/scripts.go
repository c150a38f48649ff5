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
	"regexp"
	"slices"
	"strings"

	"github.com/p2pmr/p2pmr/api/streaming"
	"github.com/p2pmr/p2pmr/blocks/archive"
	"github.com/p2pmr/p2pmr/blocks/fsys"
	"github.com/p2pmr/p2pmr/coordinator/jobpb"
)

// addScripts gives the spec its scripts, and adds the local ones that their commands name.
func (s *staged) addScripts(ctx context.Context, job *Job) error {
	s.spec.Scripts = job.scripts()
	given := len(s.spec.Files)
	for _, script := range shellScripts(s.spec.Scripts) {
		rewritten, scripts, err := streaming.FindScripts(script.Shell)
		if err != nil {
			return &UsageError{err.Error()}
		}
		script.Shell = rewritten
		for name, path := range scripts {
			// What --file or --archive put under that name is what the command means.
			if slices.ContainsFunc(s.spec.Files[:given], func(f *jobpb.SideFile) bool { return within(name, f.Name) }) {
				continue
			}
			if err := s.add(ctx, name, path); err != nil {
				return err
			}
		}
	}
	return nil
}

// within reports whether a relative path is dir, or is below it.
func within(path, dir string) bool { return strings.HasPrefix(path+"/", dir+"/") }

func shellScripts(scripts *jobpb.Scripts) (all []*jobpb.Script) {
	for _, step := range scripts.GetSteps() {
		all = append(all, step.Mapper, step.Combiner, step.Reducer)
	}
	return slices.DeleteFunc(all, func(s *jobpb.Script) bool { return s.GetShell() == "" })
}

// addArchive adds what --archive names. It travels packed, and is unpacked here too, to check it.
func (s *staged) addArchive(ctx context.Context, flag string) error {
	path, name, err := pathAndName("--archive", flag)
	if err != nil {
		return err
	}
	for _, other := range s.spec.Files {
		if within(name, other.Name) || within(other.Name, name) {
			return Usagef("both %s and %s would be at %s in the task's folder; rename one as PATH#NAME", s.sources[other.Name], path, name)
		}
	}
	source, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the archive %s does not exist; check its path", path)
	} else if err != nil {
		return err
	}
	defer source.Close()
	s.record(name, path)
	file := s.spec.Files[len(s.spec.Files)-1]
	file.Archive = true
	packed := filepath.Join(s.folder.Home(file), name)
	if err = fsys.WriteFile(packed, source, 0o400); err == nil {
		err = archive.Unpack(ctx, packed, filepath.Join(s.folder.Files(), name), archive.DefaultLimits)
	}
	if err != nil {
		return fmt.Errorf("the archive %s cannot be unpacked (%w); replace it, or send it as a plain file", path, err)
	}
	return nil
}

var namedInput = regexp.MustCompile(`^([A-Za-z_][\w-]*)=.`)

// nameInputs finds the names of the inputs of scripts, which ask for none themselves. NAME=PATH is
// a plain path if, like year=2020/, it starts with something that exists in root.
func (j *Job) nameInputs(ctx context.Context, files fsys.FS, root string) {
	if !j.hasScripts() || j.Scripts != nil {
		return
	}
	names := make([]string, len(j.Inputs))
	for i, input := range j.Inputs {
		if match := namedInput.FindStringSubmatch(input); match != nil {
			first, _, _ := strings.Cut(input, "/")
			_, absent := files.Stat(ctx, root+first)
			if found, _ := fsys.Glob(ctx, files, root+first); absent != nil && len(found) == 0 {
				names[i] = match[1]
			}
		}
	}
	if cmp.Or(names...) != "" {
		j.inputNames = slices.Compact(slices.Sorted(slices.Values(names)))
	}
}

// checkScripts refuses commands that cannot run. What this machine lacks, a cluster's nodes may have.
func (s *staged) checkScripts(ctx context.Context, onCluster bool, notes io.Writer) error {
	ownPath := slices.ContainsFunc(s.spec.Scripts.GetEnv(), func(v string) bool { return strings.HasPrefix(v, "PATH=") })
	for _, script := range shellScripts(s.spec.Scripts) {
		for _, trap := range streaming.FindTraps(ctx, script.Shell, s.folder.Files()) {
			switch {
			case trap.Here && ownPath:
			case trap.Here && onCluster:
				fmt.Fprintf(notes, "warning: %s, unless the nodes have it\n", trap.Problem)
			default:
				return &UsageError{trap.Problem}
			}
		}
	}
	return nil
}
