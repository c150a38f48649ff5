package stream

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/api/hadoop/conf"
	"github.com/p2pmr/p2pmr/api/hadoop/tool"
	"github.com/p2pmr/p2pmr/blocks/fsys"
	"github.com/p2pmr/p2pmr/blocks/s3"
	"github.com/p2pmr/p2pmr/coordinator/local"
)

// place is an absolute path, of this machine or of the cluster, or else an s3:// one.
type place struct {
	path  string
	local bool
	// root goes before path to make its URI.
	root string
}

func (p place) String() string { return p.root + p.path }

func (p place) at(path string) place { return place{path, p.local, p.root} }

func (p place) object() bool { return fsys.IsObject(p.path) }

// forJob spells the place as api.Job wants it.
func (p place) forJob() string {
	if p.local {
		return p.String()
	}
	return p.path
}

// site is where a command's files are. It reaches the cluster only if that is needed.
type site struct {
	tool.Env
	conf   *conf.Conf
	client *api.Client
	temp   *local.TempDir
}

func (s *site) close() {
	if s.client != nil {
		_ = s.client.Close() // the outcome is settled by now
	}
	if s.temp != nil {
		_ = s.temp.Remove() // the outcome stands all the same
	}
}

func (s *site) cluster(ctx context.Context) (_ *api.Client, err error) {
	if s.client == nil {
		if s.client, err = s.Connect(ctx); err != nil {
			return nil, notLaunched{err}
		}
	}
	return s.client, nil
}

// emptyFolder makes a local folder that lasts until close.
func (s *site) emptyFolder() (_ string, err error) {
	if s.temp == nil {
		parent := s.Scratch
		if parent == "" {
			parent = os.TempDir()
		}
		if s.temp, err = local.NewTempDir(parent, "p2pmr-", 0o700); err != nil {
			return "", err
		}
	}
	dir, err := os.MkdirTemp(s.temp.Path, "")
	if err != nil {
		return "", err
	}
	return filepath.Abs(dir)
}

// splitURI reads a path of a job. Unlike the shell, a job may name a relative local path as file:PATH.
func splitURI(text string) (scheme, authority, rest string) {
	if scheme, authority, rest = fsys.SplitURI(text); scheme != "" {
		return scheme, authority, "/" + strings.TrimLeft(rest, "/")
	}
	if rest, ok := strings.CutPrefix(text, "file:"); ok {
		return "file", "", rest
	}
	return "", "", text
}

// defaultFS returns the scheme and authority of paths that have none.
func (s *site) defaultFS() (scheme, authority string) {
	name := s.conf.Word("fs.defaultFS", "")
	switch scheme, authority, _ = splitURI(name); {
	case scheme != "":
		return scheme, authority
	case name == "local" || name == "" && s.Connect == nil:
		return "file", ""
	}
	return "hdfs", name
}

// resolve finds what a path or URI names. With no scheme, it is local if preferLocal is set, and
// else on the default file system. Every host stands for the one cluster that is configured.
func (s *site) resolve(text string, preferLocal bool) (place, error) {
	scheme, authority, name := splitURI(text)
	usual, usualAuthority := s.defaultFS()
	if scheme == "" && preferLocal {
		scheme = "file"
	} else if scheme == "" {
		scheme = usual
	}
	switch {
	case scheme == "file" && !fsys.IsHere(authority):
		return place{}, notLaunched{fmt.Errorf("%s names the host %s; write a local path as file:///PATH", text, authority)}
	case scheme == "file":
		absolute, err := filepath.Abs(name)
		return place{absolute, true, "file:"}, err
	case !tool.IsCluster(scheme):
		return place{}, notLaunched{refusal(fmt.Sprintf("No FileSystem for scheme %q in %s; use a path of hdfs or file", scheme, text))}
	case s.Connect == nil:
		return place{}, notLaunched{fmt.Errorf("%s is a path of a cluster, and none is configured; set P2PMR_CLUSTER, or write file:PATH for a local one", text)}
	case !path.IsAbs(name):
		_, _, home := splitURI(s.conf.Word("mapreduce.job.working.dir", "/user/"+s.conf.User()))
		name = path.Join("/", home, name)
	}
	for _, host := range []string{usualAuthority, "localhost"} {
		if authority == "" {
			authority = host
		}
	}
	return place{path.Clean(name), false, "hdfs://" + authority}, nil
}

func (s *site) files(ctx context.Context, p place) (fsys.FS, error) {
	if p.local {
		return fsys.Local{}, nil
	} else if p.object() {
		return s3.Beside(nil), nil
	}
	client, err := s.cluster(ctx)
	if err != nil {
		return nil, err
	}
	return client.Files().Source(), nil
}

// glob returns the matches of a pattern, which may be none.
func glob(ctx context.Context, files fsys.FS, pattern string) (found []fsys.Info, _ error) {
	if info, err := files.Stat(ctx, pattern); err == nil {
		return []fsys.Info{info}, nil
	}
	patterns, err := tool.Patterns(pattern)
	for i := 0; i < len(patterns) && err == nil; i++ {
		var matches []fsys.Info
		if matches, err = fsys.Glob(ctx, files, patterns[i]); errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
		found = append(found, matches...)
	}
	return found, err
}
