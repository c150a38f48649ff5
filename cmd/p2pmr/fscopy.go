package main

import (
	"context"
	"io"
	"io/fs"
	"os"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/api/units"
)

func fsPutCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "put LOCAL... PATH",
		Short: "Copy local files and folders into the cluster",
		Long: "Copy local files and folders to PATH, or into it if it is a folder, ends in / or has several\n" +
			"sources. The source - is stdin. Each file, and each new folder, appears whole or not at all.",
		Example: "  p2pmr fs put logs /data/logs\n  p2pmr fs put *.csv /data/\n  zcat day.gz | p2pmr fs put - /data/day.txt",
		Args:    atLeast(2, "what to put and where"),
	}
	return storing(cmd, "the cluster's", "64MiB", func(ctx context.Context, files *api.Files, locals []string, target string, options api.WriteOptions) error {
		piped := slices.Contains(locals, "-")
		if piped && len(locals) > 1 {
			return api.Usagef("- stands for stdin, which cannot be one of several sources; put it by itself")
		}
		var stop func()
		options.Progress, stop = showCopying(ctx, func(ctx context.Context) int64 { return localBytes(ctx, locals) })
		defer stop()
		if piped {
			return files.Write(ctx, target, interruptible{ctx, os.Stdin}, options)
		}
		return files.Put(ctx, locals, target, options)
	})
}

func fsCopyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cp PATH... TARGET",
		Short: "Copy files and folders: in the cluster, local or in S3",
		Long:  "Copy files and folders by the same rules as put. A path is the cluster's, or file:PATH, or\ns3://BUCKET/KEY.",
		Args:  atLeast(2, "what to copy and where to"),
	}
	cmd.Flags().BoolP("recursive", "r", true, "accepted out of habit; folders are always copied")
	return storing(cmd, "the source's", "the source's", func(ctx context.Context, files *api.Files, patterns []string, target string, options api.WriteOptions) error {
		sources, err := files.Glob(ctx, patterns...)
		if err != nil {
			return err
		}
		var stop func()
		options.Progress, stop = showCopying(ctx, func(ctx context.Context) (total int64) {
			for _, source := range sources {
				sum, _ := files.Summarize(ctx, source) // the copy will report it
				total += sum.Size
			}
			return total
		})
		defer stop()
		return files.Duplicate(ctx, sources, target, options)
	})
}

var overwriteAdvice = advice{
	fs.ErrExist:    "add -f to overwrite, or choose another path",
	syscall.EISDIR: "choose another path, or remove the folder first",
}

// storing completes a command that makes files in the cluster. replicas and blockSize word its defaults.
func storing(cmd *cobra.Command, replicas, blockSize string,
	run func(ctx context.Context, files *api.Files, sources []string, target string, options api.WriteOptions) error,
) *cobra.Command {
	var options api.WriteOptions
	cmd.Flags().BoolVarP(&options.Overwrite, "force", "f", false, "replace files, which go to the trash, and add to folders that exist")
	cmd.Flags().IntVar(&options.Replicas, "replicas", 0, "copies of each block (default: "+replicas+")")
	cmd.Flags().Var((*units.Size)(&options.BlockSize), "block-size", "size of a block (default: "+blockSize+")")
	inCluster := withFiles(overwriteAdvice, func(ctx context.Context, files *api.Files, args []string) error {
		sources, target := sourcesAndTarget(args)
		return run(ctx, files, sources, target, options)
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if options.Replicas == 0 && cmd.Flags().Changed("replicas") || options.BlockSize == 0 && cmd.Flags().Changed("block-size") {
			return api.Usagef("--replicas and --block-size cannot be 0; leave them out for the defaults")
		}
		if cmd.Name() != "cp" || !slices.ContainsFunc(args, func(arg string) bool { return !api.InCluster(arg) }) {
			return inCluster(cmd, args)
		}
		sources, target := sourcesAndTarget(args)
		return transfer(cmd, api.Transfer{Write: options}, args, func(t api.Transfer) error { return t.Copy(cmd.Context(), sources, target) })
	}
	return cmd
}

// interruptible gives up on a read that blocks when ctx ends. The read keeps its buffer.
type interruptible struct {
	ctx context.Context
	r   io.Reader
}

func (i interruptible) Read(p []byte) (int, error) {
	var n int
	done := make(chan error, 1)
	go func() {
		var err error
		n, err = i.r.Read(p)
		done <- err
	}()
	select {
	case err := <-done:
		// Ctrl-C also ends the program that feeds a pipe, and its cut output is no whole file.
		if cause := context.Cause(i.ctx); cause != nil {
			return 0, cause
		}
		return n, err
	case <-i.ctx.Done():
		return 0, context.Cause(i.ctx)
	}
}

func fsGetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "get PATH... [LOCAL]",
		Short: "Copy files and folders out of the cluster",
		Long: "Copy files and folders to LOCAL, or into it if it is a folder, ends in / or has several\n" +
			"sources. A single PATH goes into the current folder. Nothing half-written is left behind.",
		Args: atLeast(1, "what to get"),
	}
	force := cmd.Flags().BoolP("force", "f", false, "replace local files, and add to local folders that exist")
	cmd.RunE = withFiles(overwriteAdvice, func(ctx context.Context, files *api.Files, args []string) error {
		if len(args) == 1 {
			args = append(args, ".")
		}
		patterns, target := sourcesAndTarget(args)
		if target == "-" {
			return api.Usagef("get writes only files; use `p2pmr fs cat` to write to stdout")
		}
		sources, err := files.Glob(ctx, patterns...)
		if err != nil {
			return err
		}
		return files.Get(ctx, sources, target, *force)
	})
	return cmd
}

func fsGetMergeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "getmerge PATH... LOCAL",
		Short: "Join files into one local file",
		Long:  "Join files into one local file. A folder stands for the files directly in it, in order of name.",
		Args:  atLeast(2, "what to join and the local file"),
	}
	force := cmd.Flags().BoolP("force", "f", false, "replace the local file")
	newline := cmd.Flags().Bool("nl", false, "add a line feed after each file")
	cmd.RunE = withFiles(overwriteAdvice, func(ctx context.Context, files *api.Files, args []string) error {
		patterns, target := sourcesAndTarget(args)
		if target == "-" || target == "" {
			return api.Usagef("getmerge needs the name of a local file; use `p2pmr fs cat` to write to stdout")
		}
		sources, err := files.Glob(ctx, patterns...)
		if err != nil {
			return err
		}
		after := ""
		if *newline {
			after = "\n"
		}
		return files.GetMerged(ctx, sources, target, after, *force)
	})
	return cmd
}
