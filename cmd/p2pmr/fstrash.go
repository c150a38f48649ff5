package main

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/spf13/cobra"

	"github.com/p2pmr/p2pmr/api"
)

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

var trashAdvice = advice{fs.ErrNotExist: "see what is with `p2pmr fs trash`"}

func fsTrashCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "trash [PATH...]",
		Short: "List what can be restored",
		Long:  "List what can be restored, with the time of removal and the path that it had.",
	}
	out := newListing(cmd)
	cmd.RunE = withFiles(trashAdvice, func(ctx context.Context, files *api.Files, args []string) error {
		items, err := files.Trash(ctx, args...)
		for i := 0; i < len(items) && err == nil; i++ {
			err = out.add(items[i].Info, items[i].Removed)
		}
		return out.end(err)
	})
	return cmd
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
			return api.Usagef("--to takes one path, but %d match; restore them one at a time", len(items))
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
			return api.Usagef("name the paths to delete for good, or else give --all to empty everyone's trash")
		}
		items, err := files.Trash(ctx, args...)
		if err != nil {
			return err
		}
		return files.Expunge(ctx, items)
	})
	return cmd
}
