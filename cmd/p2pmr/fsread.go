package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/api/units"
	"github.com/p2pmr/p2pmr/dht/delay"
)

// followPause is how often `tail -f` looks at its file.
const followPause = 250 * time.Millisecond

var readAdvice = advice{syscall.EISDIR: "name the files inside it, as in 'FOLDER/*'"}

// reading returns a command that calls read for each file that its arguments name.
func reading(name, summary string, read func(context.Context, *api.Files, api.FileInfo) error) *cobra.Command {
	return &cobra.Command{
		Use: name + " PATH...", Short: summary, Args: atLeast(1, "a file to read"),
		RunE: withFiles(readAdvice, func(ctx context.Context, files *api.Files, args []string) error {
			return eachMatch(ctx, files, args, func(info api.FileInfo) error { return read(ctx, files, info) })
		}),
	}
}

func fsCatCommand() *cobra.Command {
	offset, length := units.Size(0), units.Size(0)
	cmd := &cobra.Command{Use: "cat PATH...", Short: "Write files to stdout", Args: atLeast(1, "a file to read")}
	browsing(cmd, readAdvice, func(ctx context.Context, files browser, args []string) error {
		if !cmd.Flags().Changed("length") {
			length = math.MaxInt64
		}
		found, err := files.Glob(ctx, args...)
		for _, err := range files.CopyEach(ctx, stdout{}, found, int64(offset), int64(length)) {
			if err != nil {
				return err
			}
		}
		return err
	})
	cmd.Example = "  p2pmr fs cat '/out/part-*'"
	cmd.Flags().Var(&offset, "offset", "start this far into each file")
	cmd.Flags().Var(&length, "length", "write at most this much of each file")
	return cmd
}

func fsTextCommand() *cobra.Command {
	return reading("text", "Write files to stdout, unpacking those that are compressed", func(ctx context.Context, files *api.Files, info api.FileInfo) error {
		return files.Text(ctx, stdout{}, info)
	})
}

// portion is how much of a file head or tail writes.
type portion struct {
	cmd   *cobra.Command
	lines uint32
	bytes units.Size
}

func (p *portion) addFlags(cmd *cobra.Command) *cobra.Command {
	p.cmd = cmd
	cmd.Flags().Uint32VarP(&p.lines, "lines", "n", 10, "how many lines to write")
	cmd.Flags().VarP(&p.bytes, "bytes", "c", "write this many bytes, and not lines")
	return cmd
}

// length returns the portion's size, which ofLines finds if it was given in lines.
func (p *portion) length(ctx context.Context, info api.FileInfo, ofLines func(context.Context, api.FileInfo, int) (int64, error)) (int64, error) {
	if !p.cmd.Flags().Changed("bytes") {
		return ofLines(ctx, info, int(p.lines))
	}
	if p.cmd.Flags().Changed("lines") {
		return 0, api.Usagef("-n and -c do not go together; give one of them")
	}
	return min(int64(p.bytes), info.Size), nil
}

func fsHeadCommand() *cobra.Command {
	var p portion
	return p.addFlags(reading("head", "Write the start of files", func(ctx context.Context, files *api.Files, info api.FileInfo) error {
		n, err := p.length(ctx, info, files.HeadLength)
		if err != nil {
			return err
		}
		return files.CopyRange(ctx, stdout{}, info, 0, n)
	}))
}

func fsTailCommand() *cobra.Command {
	var p portion
	cmd := p.addFlags(&cobra.Command{Use: "tail PATH...", Short: "Write the end of files", Args: atLeast(1, "a file to read")})
	follow := cmd.Flags().BoolP("follow", "f", false, "go on writing what is appended to one file, until interrupted")
	cmd.RunE = withFiles(readAdvice, func(ctx context.Context, files *api.Files, args []string) error {
		found, err := files.Glob(ctx, args...)
		if *follow && len(found) > 1 {
			return api.Usagef("-f follows one file, but %d match; name one of them", len(found))
		}
		for i := 0; i < len(found) && err == nil; i++ {
			var n int64
			if n, err = p.length(ctx, found[i], files.TailLength); err == nil {
				err = files.CopyRange(ctx, stdout{}, found[i], found[i].Size-n, n)
			}
		}
		if err != nil || !*follow {
			return err
		}
		return followFile(ctx, files, found[0])
	})
	return cmd
}

// followFile writes what comes after a file's end, and starts over when another file takes its path.
func followFile(ctx context.Context, files *api.Files, shown api.FileInfo) error {
	for {
		if !delay.For(ctx, followPause) {
			return nil
		}
		now, err := files.Stat(ctx, shown.Path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil && now.ID != shown.ID {
			fmt.Fprintf(os.Stderr, "%s was replaced; following the new file from its start\n", printable(now.Path))
			shown.Size = 0
		}
		if err == nil {
			err = files.CopyRange(ctx, stdout{}, now, shown.Size, now.Size-shown.Size)
		}
		if shown = now; err != nil && ctx.Err() == nil {
			return err
		}
	}
}

func fsChecksumCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "checksum PATH...", Short: "Print the SHA-256 of files, as sha256sum does", Args: atLeast(1, "a file to read")}
	out := newListing(cmd)
	cmd.RunE = withFiles(readAdvice, func(ctx context.Context, files *api.Files, args []string) error {
		return out.end(eachMatch(ctx, files, args, func(info api.FileInfo) error {
			sum, err := files.Checksum(ctx, info)
			if err != nil {
				return err
			}
			return out.print(struct {
				named
				Algorithm string `json:"algorithm"`
				Checksum  string `json:"checksum"`
			}{nameOf(info), api.ChecksumAlgorithm, fmt.Sprintf("%x", sum)}, "%x  %s\n", sum, printable(info.Path))
		}))
	})
	return cmd
}
