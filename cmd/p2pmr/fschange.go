package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/api/units"
)

func fsAppendCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "append LOCAL... PATH",
		Short: "Add local files to the end of a file",
		Long: "Add local files to the end of PATH, in one piece or not at all. The source - is stdin.\n" +
			"A missing PATH is first made as an empty file.",
		Args: atLeast(2, "what to append and where"),
		RunE: withFiles(nil, func(ctx context.Context, files *api.Files, args []string) error {
			locals, target := sourcesAndTarget(args)
			sources := make([]io.Reader, len(locals))
			for i, local := range locals {
				file := os.Stdin
				if local != "-" {
					var err error
					if file, err = os.Open(local); err != nil {
						return fmt.Errorf("cannot read the local file %s: %s; check its name", local, errors.Unwrap(err).Error()) // not the cluster's fs.ErrNotExist
					}
					defer file.Close()
				}
				if info, err := file.Stat(); err == nil && info.IsDir() {
					return fmt.Errorf("the local path %s is a folder; name the files inside it", local)
				}
				sources[i] = file
			}
			if err := files.Touch(ctx, target); err != nil {
				return err
			}
			return files.Append(ctx, target, interruptible{ctx, io.MultiReader(sources...)})
		}),
	}
}

func fsConcatCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "concat TARGET PATH...",
		Short: "Add files to the end of another, and move them to the trash",
		Args:  atLeast(2, "the file to add to, and then those to add"),
		RunE: withFiles(readAdvice, func(ctx context.Context, files *api.Files, args []string) error {
			var sources []string
			err := eachMatch(ctx, files, args[1:], func(info api.FileInfo) error {
				sources = append(sources, info.Path)
				return nil
			})
			if err != nil {
				return err
			}
			return files.Concat(ctx, args[0], sources...)
		}),
	}
}

func fsTruncateCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "truncate SIZE PATH...",
		Short: "Shorten files, which go to the trash as they were",
		Args:  atLeast(2, "a size, and then the files to cut to it"),
		RunE: withFiles(readAdvice, func(ctx context.Context, files *api.Files, args []string) error {
			var size units.Size
			if err := size.Set(args[0]); err != nil {
				return api.Usagef("%v", err)
			}
			return eachMatch(ctx, files, args[1:], func(info api.FileInfo) error { return files.Truncate(ctx, info.Path, int64(size)) })
		}),
	}
}

func fsTouchCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "touch PATH...", Short: "Set the time of files, making those that are missing", Args: atLeast(1, "what to touch")}
	noCreate := cmd.Flags().BoolP("no-create", "c", false, "pass over paths that do not exist")
	given := cmd.Flags().TimeP("time", "t", time.Time{}, []string{time.RFC3339Nano, time.DateTime, time.DateOnly},
		"a time such as 2030-01-31 or 2030-01-31T12:00:00+01:00, in UTC unless it says otherwise (default: now)")
	cmd.RunE = withFiles(nil, func(ctx context.Context, files *api.Files, args []string) error {
		when := cmp.Or(*given, time.Now())
		for _, pattern := range args {
			err := eachMatch(ctx, files, []string{pattern}, func(info api.FileInfo) error { return files.SetTimes(ctx, info.Path, when, when) })
			if errors.Is(err, fs.ErrNotExist) {
				if *noCreate {
					continue
				}
				if err = files.Touch(ctx, pattern); err == nil {
					err = files.SetTimes(ctx, pattern, when, when)
				}
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return cmd
}

// altering returns a command whose first argument, read by parse, is a change to the paths that follow.
func altering(use, summary, what string, parse func(string) (api.Attributes, error)) *cobra.Command {
	cmd := &cobra.Command{Use: use + " PATH...", Short: summary, Args: atLeast(2, what+", and then the paths to change")}
	recursive := cmd.Flags().BoolP("recursive", "R", false, "change all that is below each folder too")
	cmd.RunE = withFiles(nil, func(ctx context.Context, files *api.Files, args []string) error {
		to, err := parse(args[0])
		if err != nil {
			return err
		}
		found, err := files.Glob(ctx, args[1:]...)
		if err != nil {
			return err
		}
		return alterAll(ctx, files, found, to, *recursive || to.Replicas != 0)
	})
	return cmd
}

// alterAll changes paths in order, and if deep all that is below them, until the first error.
func alterAll(ctx context.Context, files *api.Files, infos []api.FileInfo, to api.Attributes, deep bool) error {
	for {
		tree := slices.IndexFunc(infos, func(info api.FileInfo) bool { return deep && info.Dir })
		if tree < 0 {
			tree = len(infos)
		}
		for _, err := range files.AlterEach(ctx, infos[:tree], to) {
			if err != nil {
				return err
			}
		}
		if tree == len(infos) {
			return nil
		}
		if err := files.AlterTree(ctx, infos[tree], to); err != nil {
			return err
		}
		infos = infos[tree+1:]
	}
}

func fsSetrepCommand() *cobra.Command {
	cmd := altering("setrep N", "Change how many copies files have", "a number of replicas", func(text string) (api.Attributes, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < 1 {
			return api.Attributes{}, api.Usagef("%q is not a number of replicas; give 1 or more", text)
		}
		return api.Attributes{Replicas: n}, nil
	})
	cmd.Long = "Change how many copies files have. The nodes then add or drop copies; `p2pmr cluster wait` waits for that."
	cmd.Flag("recursive").Usage = "accepted out of habit; a folder always stands for all that is below it"
	return cmd
}

func fsChmodCommand() *cobra.Command {
	return altering("chmod MODE", "Change permissions, which are shown but not enforced", "a mode", func(text string) (api.Attributes, error) {
		change, err := api.ParseMode(text)
		return api.Attributes{Mode: change}, err
	})
}

func fsChownCommand() *cobra.Command {
	return altering("chown [OWNER][:GROUP]", "Change owners, which are shown but not enforced", "an owner", func(text string) (api.Attributes, error) {
		owner, group, _ := strings.Cut(text, ":")
		if owner+group == "" {
			return api.Attributes{}, api.Usagef("%q names nobody; write OWNER, OWNER:GROUP or :GROUP", text)
		}
		return api.Attributes{Owner: owner, Group: group}, nil
	})
}

func fsMkdirCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "mkdir PATH...", Short: "Make folders, and any that are missing above them", Args: atLeast(1, "a folder to make")}
	cmd.Flags().BoolP("parents", "p", true, "accepted out of habit; parents are always made")
	cmd.RunE = withFiles(nil, func(ctx context.Context, files *api.Files, args []string) error {
		for _, path := range args {
			if err := files.Mkdir(ctx, path); err != nil {
				return err
			}
		}
		return nil
	})
	return cmd
}

func fsMoveCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "mv PATH... TARGET",
		Short: "Rename a file or folder, or move several into a folder",
		Long:  "Rename a file or folder, or move several into a folder. Each moves at once, whatever its\nsize, and nothing is overwritten.",
		Args:  atLeast(2, "what to move and where to"),
		RunE: withFiles(advice{
			fs.ErrExist:    "remove it first, or choose another path",
			fs.ErrNotExist: "check the path with `p2pmr fs ls`, or make the target's folder with `p2pmr fs mkdir`",
		}, func(ctx context.Context, files *api.Files, args []string) error {
			patterns, target := sourcesAndTarget(args)
			sources, err := files.Glob(ctx, patterns...)
			if err != nil {
				return err
			}
			return files.Move(ctx, sources, target)
		}),
	}
}
