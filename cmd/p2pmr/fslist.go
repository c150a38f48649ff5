package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/api/units"
)

func fsListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ls [PATH...]",
		Short: "List files and folders",
		Long:  "List files, and what folders hold: mode, replicas, owner, bytes, time of writing and path.",
	}
	recursive := cmd.Flags().BoolP("recursive", "R", false, "list all that is below each folder")
	itself := cmd.Flags().BoolP("directory", "d", false, "list folders themselves, not what they hold")
	out := newListing(cmd)
	return browsing(cmd, nil, func(ctx context.Context, files browser, args []string) error {
		return out.end(eachListed(ctx, files, args, *itself, *recursive, func(info api.FileInfo) error { return out.add(info, time.Time{}) }))
	})
}

// eachListed calls do for each file that args name, and for each folder itself, or else for what it holds.
func eachListed(ctx context.Context, files browser, args []string, itself, recursive bool, do func(api.FileInfo) error) error {
	return eachMatch(ctx, files, orTop(args), func(top api.FileInfo) error {
		switch {
		case !top.Dir || itself:
			return do(top)
		case recursive:
			return until(files.Walk(ctx, top), do)
		}
		return until(files.List(ctx, top, ""), do)
	})
}

func fsStatCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "stat PATH...", Short: "Print all that is recorded of files and folders", Args: atLeast(1, "what to describe")}
	out := newListing(cmd)
	cmd.RunE = withFiles(nil, func(ctx context.Context, files *api.Files, args []string) error {
		return out.end(eachMatch(ctx, files, args, func(info api.FileInfo) error {
			l, kind := listedOf(info), "folder"
			if !info.Dir {
				kind = fmt.Sprintf("file of %d bytes, with %d replicas and blocks of %s", l.Size, l.Replicas, units.Size(l.BlockSize))
			}
			return out.print(l, "%s\n  %s\n  mode      %s (%s)\n  owner     %s\n  modified  %s\n",
				printable(l.Path), kind, l.Mode, modeText(info.Mode), ownerText(info), info.Modified.Format(time.RFC3339))
		}))
	})
	return cmd
}

// listing prints entries as they come, so that their number does not matter.
type listing struct {
	*bufio.Writer
	json    bool
	started bool
}

func newListing(cmd *cobra.Command) *listing {
	l := &listing{Writer: bufio.NewWriter(stdout{})}
	cmd.Flags().BoolVar(&l.json, "json", false, "print JSON")
	return l
}

// named is a path in JSON, which can hold only UTF-8. Any other comes in base64 as well.
type named struct {
	Path  string `json:"path"`
	Bytes []byte `json:"path_base64,omitempty"`
}

func nameOf(info api.FileInfo) named {
	if utf8.ValidString(info.Path) {
		return named{Path: info.Path}
	}
	return named{info.Path, []byte(info.Path)}
}

type listed struct {
	named
	Dir       bool      `json:"dir"`
	Size      int64     `json:"size"`
	Replicas  int       `json:"replicas"`
	BlockSize int64     `json:"block_size"`
	Modified  time.Time `json:"modified"`
	Owner     string    `json:"owner"`
	Group     string    `json:"group"`
	Mode      string    `json:"mode"`
	Removed   time.Time `json:"removed,omitzero"`
}

func listedOf(info api.FileInfo) listed {
	return listed{
		named: nameOf(info), Dir: info.Dir, Size: info.Size, Replicas: info.Replicas, BlockSize: info.BlockSize,
		Modified: info.Modified.UTC(), Owner: info.Owner, Group: info.Group, Mode: fmt.Sprintf("%04o", api.OctalMode(info.Mode)),
	}
}

// modeText words a mode as ls does.
func modeText(mode fs.FileMode) string {
	text := []byte((mode &^ fs.ModeSticky).String())
	if mode&fs.ModeSticky != 0 {
		text[9] = "Tt"[mode&1]
	}
	return string(text)
}

func ownerText(info api.FileInfo) string {
	return printable(strings.TrimSuffix(cmp.Or(info.Owner, "-")+":"+info.Group, ":"))
}

// add prints an entry. removed is zero unless it is in the trash.
func (l *listing) add(info api.FileInfo, removed time.Time) error {
	object, replicas := listedOf(info), "-"
	if object.Removed = removed.UTC(); !info.Dir {
		replicas = strconv.Itoa(info.Replicas)
	}
	return l.print(object, "%s %3s %-8s %12d %s %s\n", modeText(info.Mode), replicas, ownerText(info), info.Size,
		cmp.Or(removed, info.Modified).Format("2006-01-02 15:04"), printable(info.Path))
}

// print prints an item of the JSON array, or else text.
func (l *listing) print(object any, format string, args ...any) error {
	if !l.json {
		_, err := fmt.Fprintf(l, format, args...)
		return err
	}
	encoded, err := json.Marshal(object)
	if err != nil {
		return err
	}
	lead := ",\n  "
	if !l.started {
		lead, l.started = "[\n  ", true
	}
	_, err = fmt.Fprintf(l, "%s%s", lead, encoded)
	return err
}

// end finishes the listing. One that failed is left unclosed, so that no program takes it for whole.
func (l *listing) end(failed error) error {
	if failed == nil && l.started {
		_, _ = l.WriteString("\n]\n") // Flush reports the error
	} else if failed == nil && l.json {
		_, _ = l.WriteString("[]\n")
	}
	return cmp.Or(l.Flush(), failed)
}
