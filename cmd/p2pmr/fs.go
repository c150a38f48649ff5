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
			return api.Usagef("%s takes no s3:// path; use cp, sync, ls, cat or rm, with a local path as file:PATH", cmd.Name())
		} else if slices.ContainsFunc(args, fsys.IsTable) {
			return api.Usagef("%s takes no hbase:// path; use `p2pmr table`, or the jobs export and import", cmd.Name())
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
