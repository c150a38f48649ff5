package site

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/p2pmr/p2pmr/blocks/fsys"
)

// Scheme is the file system that a URI names.
type Scheme uint8

// The schemes.
const (
	Bare Scheme = iota
	Local
	Cluster
	Objects
)

// SplitURI takes the scheme, and any host, off a path. That of an object stays, as s3://.
func SplitURI(path string) (Scheme, string, error) {
	if rest, ok := fsys.CutObject(path); ok {
		return Objects, fsys.ObjectPrefix + strings.TrimRight(rest, "/"), nil
	} else if path == "" {
		return Bare, "", errors.New("a path is empty")
	}
	switch scheme, host, rest := fsys.SplitURI(path); {
	case scheme == "":
		if rest, ok := strings.CutPrefix(path, "file:"); ok {
			return Local, rest, nil
		}
		return Bare, path, nil
	case scheme == "file" && !fsys.IsHere(host):
		return Bare, "", fmt.Errorf("%s names the host %s; write a local path as file:///PATH", path, host)
	case scheme == "file":
		return Local, cmp.Or(rest, "/"), nil
	case scheme == "hdfs":
		return Cluster, cmp.Or(rest, "/"), nil
	default:
		return Bare, "", fmt.Errorf("the scheme %s: of %s is not supported; use hdfs:, file:, s3: or a plain path", path[:len(scheme)], path)
	}
}
