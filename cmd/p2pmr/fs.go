package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/blocks/fsys"
)

func fsCommand() *cobra.Command {
	return group("fs", "Store, read and arrange the cluster's files",
		fsPutCommand(), fsGetCommand(), fsGetMergeCommand(), fsCopyCommand(), fsSyncCommand(),
		fsCatCommand(), fsTextCommand(), fsHeadCommand(), fsTailCommand(), fsChecksumCommand(),
		fsListCommand(), fsStatCommand(), fsFindCommand(), fsDuCommand(), fsCountCommand(), fsDfCommand(),
		fsAppendCommand(), fsConcatCommand(), fsTruncateCommand(), fsTouchCommand(), fsSetrepCommand(), fsChmodCommand(), fsChownCommand(),
		fsMkdirCommand(), fsMoveCommand(), fsRemoveCommand(), fsTrashCommand(), fsRestoreCommand(), fsExpungeCommand())
}

// advice is the way out of each kind of error, which only a command knows in terms of its flags.
type advice map[error]string

var usualAdvice = advice{
	fs.ErrNotExist:    "see what there is with `p2pmr fs ls`",
	fs.ErrExist:       "choose another path",
	syscall.ENOTDIR:   "choose another path",
	syscall.EISDIR:    "name a file inside it",
	syscall.ENOTEMPTY: "add -r to remove all that it holds",
}

// withFiles returns a RunE, whose errors end with the advice for their kind.
func withFiles(special advice, run func(ctx context.Context, files *api.Files, args []string) error) func(*cobra.Command, []string) error {
	connected := withClient(func(cmd *cobra.Command, c *api.Client, args []string) error {
		return advised(cmd.Context(), special, run(cmd.Context(), c.Files(), args))
	})
	return func(cmd *cobra.Command, args []string) error {
		if slices.ContainsFunc(args, fsys.IsObject) {
			return usagef("%s takes no s3:// path; use cp, sync, ls, cat or rm, with a local path as file:PATH", cmd.Name())
		} else if slices.ContainsFunc(args, fsys.IsTable) {
			return usagef("%s takes no hbase:// path; use `p2pmr table`, or the jobs export and import", cmd.Name())
		}
		return connected(cmd, args)
	}
}

// advised ends an error with the advice for its kind.
func advised(ctx context.Context, special advice, err error) error {
	if cause := context.Cause(ctx); err != nil && cause != nil && !errors.Is(err, api.ErrUnknown) {
		return cause
	}
	for cause := err; cause != nil; cause = errors.Unwrap(cause) {
		for kind, usual := range usualAdvice {
			if cause == kind { //nolint:errorlint // errors.Is would take ENOTEMPTY for ErrExist
				return fmt.Errorf("%w; %s", err, cmp.Or(special[kind], usual))
			}
		}
	}
	return err
}

// browser is what the cluster's files and an object store have in common.
type browser interface {
	Glob(ctx context.Context, patterns ...string) ([]api.FileInfo, error)
	List(ctx context.Context, dir api.FileInfo, after string) iter.Seq2[api.FileInfo, error]
	Walk(ctx context.Context, dir api.FileInfo) iter.Seq2[api.FileInfo, error]
	CopyEach(ctx context.Context, w io.Writer, files []api.FileInfo, offset, length int64) iter.Seq2[int, error]
	RemoveEach(ctx context.Context, paths []string, options api.RemoveOptions) iter.Seq2[int, error]
}

// browsing completes a command that works on the cluster's files or on an object store.
func browsing(cmd *cobra.Command, special advice, run func(ctx context.Context, files browser, args []string) error) *cobra.Command {
	cmd.RunE = withFiles(special, func(ctx context.Context, files *api.Files, args []string) error { return run(ctx, files, args) })
	return orObjects(cmd, func(ctx context.Context, objects api.Objects, args []string) error { return run(ctx, objects, args) })
}

// atLeast refuses fewer than n arguments, and says what they are.
func atLeast(n int, what string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) < n {
			return errors.New("name " + what)
		}
		return nil
	}
}

// sourcesAndTarget splits the arguments of a command that copies or moves.
func sourcesAndTarget(args []string) ([]string, string) { return args[:len(args)-1], args[len(args)-1] }

// orTop is for a command whose paths default to the top folder.
func orTop(args []string) []string {
	if len(args) == 0 {
		return []string{"/"}
	}
	return args
}

// eachMatch calls do for what the patterns name, once all have matched, until the first error.
func eachMatch(ctx context.Context, files browser, patterns []string, do func(api.FileInfo) error) error {
	found, err := files.Glob(ctx, patterns...)
	for i := 0; i < len(found) && err == nil; i++ {
		err = do(found[i])
	}
	return err
}

// until calls do for each of infos, until the first error.
func until(infos iter.Seq2[api.FileInfo, error], do func(api.FileInfo) error) error {
	for info, err := range infos {
		if err == nil {
			err = do(info)
		}
		if err != nil {
			return err
		}
	}
	return nil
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

func fsRemoveCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "rm PATH...", Short: "Move files and folders to the trash", Args: atLeast(1, "what to remove")}
	var options api.RemoveOptions
	cmd.Flags().BoolVarP(&options.Recursive, "recursive", "r", false, "remove folders that are not empty")
	cmd.Flags().BoolVar(&options.SkipTrash, "skip-trash", false, "delete for good")
	force := cmd.Flags().BoolP("force", "f", false, "pass over paths that do not exist")
	failed := func(err error) bool { return err != nil && (!*force || !errors.Is(err, fs.ErrNotExist)) }
	return browsing(cmd, nil, func(ctx context.Context, files browser, args []string) error {
		var paths []string
		for _, pattern := range args {
			found, err := files.Glob(ctx, pattern)
			if failed(err) {
				return err
			}
			for _, info := range found {
				paths = append(paths, info.Path)
			}
		}
		slices.Sort(paths)
		paths = slices.Compact(paths)
		if len(paths) > 0 && paths[0] == "/" { // refused before anything else goes
			paths = paths[:1]
		}
		slices.Reverse(paths) // what is inside a folder goes before it
		for _, err := range files.RemoveEach(ctx, paths, options) {
			if failed(err) {
				return err
			}
		}
		return nil
	})
}

func fsRestoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore PATH...",
		Short: "Bring back what was removed or overwritten",
		Long:  "Bring back what was last removed or overwritten at each path. See `p2pmr fs trash`.",
		Args:  atLeast(1, "a path that was removed"),
	}
	to := cmd.Flags().String("to", "", "restore to this `PATH`, and not the old one")
	cmd.RunE = withFiles(advice{
		fs.ErrExist:    "name a free path with --to",
		fs.ErrNotExist: "see what is with `p2pmr fs trash`",
	}, func(ctx context.Context, files *api.Files, args []string) error {
		items, err := files.Trash(ctx, args...)
		if err != nil {
			return err
		}
		items = slices.CompactFunc(items, func(a, b api.TrashInfo) bool { return a.Path == b.Path }) // keeps the newest
		if *to != "" && len(items) > 1 {
			return usagef("--to takes one path, but %d match; restore them one at a time", len(items))
		}
		for _, item := range items {
			if err := files.Restore(ctx, item, cmp.Or(*to, item.Path)); err != nil {
				return err
			}
		}
		return nil
	})
	return cmd
}

func fsExpungeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "expunge PATH... | --all",
		Short: "Delete what is in the trash for good",
		Long:  "Delete for good all that the trash holds under each old path. See `p2pmr fs trash`.",
	}
	all := cmd.Flags().Bool("all", false, "empty the trash, which all users of the cluster share")
	cmd.RunE = withFiles(trashAdvice, func(ctx context.Context, files *api.Files, args []string) error {
		if *all == (len(args) > 0) {
			return usagef("name the paths to delete for good, or else give --all to empty everyone's trash")
		}
		items, err := files.Trash(ctx, args...)
		if err != nil {
			return err
		}
		return files.Expunge(ctx, items)
	})
	return cmd
}
