package fsys

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"
)

// Glob returns what pattern names, in order of path. A name that exists is taken literally.
// Otherwise each component may use * ? [a-c] [!a] {a,b} and \ to escape, or be ** for any
// number of folders. Nothing is returned beside a folder that holds it. With no match, the error
// wraps fs.ErrNotExist.
func Glob(ctx context.Context, files FS, pattern string) ([]Info, error) {
	info, err := files.Stat(ctx, pattern)
	if err == nil {
		return []Info{info}, nil
	}
	if !absent(err) {
		return nil, err
	}
	found := []Info{{Path: ".", Dir: true}}
	if path.IsAbs(pattern) {
		found[0].Path = "/"
	}
	below := pattern
	if rest, ok := CutObject(pattern); ok {
		bucket, key, _ := strings.Cut(rest, "/")
		found[0].Path, below = ObjectPrefix+bucket, key
	}
	if !magic(below) {
		found = nil
	}
	parts := strings.FieldsFunc(below, func(r rune) bool { return r == '/' })
	for i, part := range parts {
		found = slices.DeleteFunc(found, func(e Info) bool { return !e.Dir })
		if part == "**" && i < len(parts)-1 {
			found, err = folders(ctx, files, found)
		} else {
			found, err = gather(found, func(dir Info) ([]Info, error) { return match(ctx, files, dir.Path, part) })
		}
		if err != nil {
			return nil, fmt.Errorf("expand %s: %w", pattern, err)
		}
	}
	if len(found) == 0 {
		return nil, &fs.PathError{Op: "glob", Path: pattern, Err: fs.ErrNotExist}
	}
	return outermost(found), nil
}

// gather joins what find gives for each folder.
func gather(dirs []Info, find func(Info) ([]Info, error)) (all []Info, _ error) {
	for found, err := range Ahead(dirs, find) {
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

// folders returns dirs and every folder below them.
func folders(ctx context.Context, files FS, dirs []Info) (all []Info, err error) {
	for len(dirs) > 0 && err == nil {
		all = append(all, dirs...)
		dirs, err = gather(dirs, func(dir Info) ([]Info, error) {
			entries, err := files.List(ctx, dir.Path)
			return slices.DeleteFunc(entries, func(e Info) bool { return !e.Dir }), cmp.Or(err, ctx.Err())
		})
	}
	return all, err
}

// outermost sorts entries as a walk would meet them, and drops those that an earlier one covers.
func outermost(entries []Info) (kept []Info) {
	slices.SortFunc(entries, func(a, b Info) int { return slices.Compare(strings.Split(a.Path, "/"), strings.Split(b.Path, "/")) })
	for _, e := range entries {
		if len(kept) == 0 || !Holds(kept[len(kept)-1].Path, e.Path) {
			kept = append(kept, e)
		}
	}
	return kept
}

// match returns the entries of dir that one component of a pattern names.
func match(ctx context.Context, files FS, dir, part string) ([]Info, error) {
	switch info, err := files.Stat(ctx, Join(dir, part)); {
	case err == nil:
		return []Info{info}, nil
	case !absent(err):
		return nil, err
	case !magic(part):
		return nil, nil
	case !doublestar.ValidatePattern(part):
		return nil, fmt.Errorf(`%q has an unclosed bracket or brace; close it, or put \ before it`, part)
	}
	entries, err := files.List(ctx, dir)
	var matches []Info
	for _, e := range entries {
		if doublestar.MatchUnvalidated(part, path.Base(e.Path)) {
			matches = append(matches, e)
		}
	}
	return matches, err
}

func magic(pattern string) bool { return strings.ContainsAny(pattern, `*?[{\`) }

func absent(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) }
