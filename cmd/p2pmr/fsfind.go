package main

import (
	"context"
	"path"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/spf13/cobra"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/api/units"
)

// search is the tests of `fs find`. One that is zero passes everything.
type search struct {
	name, iname, kind string
	atLeast           units.Size
	newer, older      time.Duration
}

func (s *search) check() error {
	if s.kind != "" && s.kind != "f" && s.kind != "d" {
		return api.Usagef("--type cannot be %q; give f for files or d for folders", s.kind)
	}
	for _, pattern := range []string{s.name, s.iname} {
		if !doublestar.ValidatePattern(pattern) {
			return api.Usagef(`%q has an unclosed bracket or brace; close it, or put \ before it`, pattern)
		}
	}
	return nil
}

func (s *search) passes(info api.FileInfo, now time.Time) bool {
	name, age := path.Base(info.Path), now.Sub(info.Modified)
	return (s.name == "" || doublestar.MatchUnvalidated(s.name, name)) &&
		(s.iname == "" || doublestar.MatchUnvalidated(strings.ToLower(s.iname), strings.ToLower(name))) &&
		(s.kind == "" || info.Dir == (s.kind == "d")) && info.Size >= int64(s.atLeast) &&
		(s.newer == 0 || age < s.newer) && (s.older == 0 || age > s.older)
}

func fsFindCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "find [PATH...]", Short: "Print the paths, in and below each PATH, that pass every test",
		Example: "  p2pmr fs find /logs --name '*.gz' --older 720h",
	}
	var s search
	cmd.Flags().StringVar(&s.name, "name", "", "the last part of the path matches this `GLOB`")
	cmd.Flags().StringVar(&s.iname, "iname", "", "it matches this `GLOB` in any case")
	cmd.Flags().StringVar(&s.kind, "type", "", "it is a file (f) or a folder (d)")
	cmd.Flags().Var(&s.atLeast, "min-size", "it has at least this size")
	cmd.Flags().DurationVar(&s.newer, "newer", 0, "it was modified within this time")
	cmd.Flags().DurationVar(&s.older, "older", 0, "it was modified longer ago than this")
	print0, out := cmd.Flags().BoolP("print0", "0", false, "print paths as they are, each ended by NUL"), newListing(cmd)
	cmd.RunE = withFiles(nil, func(ctx context.Context, files *api.Files, args []string) error {
		if err := s.check(); err != nil {
			return err
		}
		now := time.Now()
		return out.end(eachMatch(ctx, files, orTop(args), func(top api.FileInfo) error {
			return until(files.Tree(ctx, top), func(info api.FileInfo) error {
				switch {
				case !s.passes(info, now):
					return nil
				case *print0:
					return out.print(listedOf(info), "%s\x00", info.Path)
				}
				return out.print(listedOf(info), "%s\n", printable(info.Path))
			})
		}))
	})
	return cmd
}
