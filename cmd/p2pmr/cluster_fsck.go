package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/blocks/fsck"
)

func clusterFsckCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "fsck [PATH]", Short: "Ask the nodes where the copies of blocks really are", Args: cobra.MaximumNArgs(1)}
	var o api.FsckOptions
	cmd.Flags().BoolVar(&o.Verify, "verify", false, "read every copy through, and replace damaged ones")
	cmd.Flags().BoolVar(&o.Trash, "trash", false, "check the files in the trash too")
	asJSON := cmd.Flags().Bool("json", false, "print JSON, with every block of every file")
	cmd.RunE = withClient(func(cmd *cobra.Command, c *api.Client, args []string) error {
		out := bufio.NewWriter(stdout{})
		var printer fsckPrinter = fsckText{out}
		if *asJSON {
			printer = &fsckJSON{out: out}
		}
		o.Each = printer.file
		report, err := c.Fsck(cmd.Context(), append(args, "/")[0], o)
		if err == nil {
			err = errors.Join(printer.end(report), out.Flush())
		}
		if err == nil && report.Missing > 0 {
			err = errors.New("some blocks have no sound copy within reach; start any node that is down, or store their files again")
		}
		return err
	})
	return cmd
}

// fsckPrinter prints files as they come, since there may be millions.
type fsckPrinter interface {
	file(api.FsckFile) error
	end(api.FsckReport) error
}

type fsckText struct{ out io.Writer }

func (p fsckText) file(f api.FsckFile) error {
	counts, where := map[fsck.State]int{}, ""
	for _, b := range f.Blocks {
		counts[b.State]++
	}
	if counts[fsck.Missing]+counts[fsck.UnderReplicated] == 0 {
		return nil
	}
	if f.Trashed {
		where = " (in the trash)"
	}
	_, err := fmt.Fprintf(p.out, "%s%s: %d missing, %d under-replicated of %d\n", f.Path, where, counts[fsck.Missing], counts[fsck.UnderReplicated], len(f.Blocks))
	return err
}

func (p fsckText) end(r api.FsckReport) error {
	verdict := "Not healthy"
	if r.Healthy {
		verdict = "Healthy"
	}
	_, err := fmt.Fprintf(p.out, "%s. Blocks: %d checked, %d missing, %d under-replicated, %d misplaced.\n", verdict, r.Checked, r.Missing, r.UnderReplicated, r.Misplaced)
	return err
}

type fsckJSON struct {
	out   io.Writer
	begun bool
}

func (p *fsckJSON) file(f api.FsckFile) error {
	before := ","
	if !p.begun {
		before, p.begun = `{"files":[`, true
	}
	text, _ := json.Marshal(f) // strings and lists of them cannot fail
	_, err := fmt.Fprintf(p.out, "%s\n%s", before, text)
	return err
}

func (p *fsckJSON) end(r api.FsckReport) error {
	before := "\n]"
	if !p.begun {
		before = `{"files":[]`
	}
	text, _ := json.Marshal(r) // nor can numbers
	_, err := fmt.Fprintf(p.out, "%s,%s\n", before, text[1:])
	return err
}
