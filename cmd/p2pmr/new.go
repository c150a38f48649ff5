package main

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/p2pmr/p2pmr"
	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/blocks/fsys"
)

const (
	sdkModule = "github.com/p2pmr/p2pmr"
	// sdkFolder is where a new Go job keeps its copy of the SDK.
	sdkFolder = "p2pmr-sdk"
)

// sdkNeeds lists the other modules that the SDK imports.
var sdkNeeds = []string{
	"github.com/bmatcuk/doublestar/v4", "github.com/dustin/go-humanize", "github.com/klauspost/compress", "github.com/pbnjay/memory",
	"github.com/dsnet/compress", "github.com/klauspost/readahead", "github.com/pierrec/lz4/v4", "github.com/zeebo/xxh3", "golang.org/x/sync", "golang.org/x/sys", "google.golang.org/protobuf",
}

var starters = map[string]struct{ source, next string }{
	"go":        {"docs/examples/wordcount", "go test\n  p2pmr run . -i main.go"},
	"functions": {"docs/examples/functions", "go test\n  p2pmr sql --local -f try.sql"},
	"python":    {"docs/examples/python", "python3 -m unittest\n  p2pmr run --mapper './job.py map' --reducer './job.py reduce' -i job.py"},
}

func newCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "new go|python|functions FOLDER",
		Short:   "Write a working job, or functions for queries, with a test",
		Long:    "Write a working job, or functions for HiveQL and Pig Latin, with a test, into a new or empty folder. Go code gets its own copy of the SDK.",
		Example: "  p2pmr new go myjob",
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			starter, ok := starters[args[0]]
			if !ok {
				return api.Usagef("there is no starter in %q; choose go, python or functions", args[0])
			}
			files := map[string][]byte{}
			err := gather(files, p2pmr.Starters, starter.source, path.Base)
			if err == nil && args[0] != "python" {
				err = addSDK(files)
			}
			if err == nil {
				err = writeStarter(cmd.Context(), args[1], files)
			}
			if err == nil {
				fmt.Fprintf(os.Stderr, "wrote %s; in that folder, try:\n  %s\n", args[1], starter.next)
			}
			return err
		},
	}
}

// gather reads the files under root into files, each under the name that rename gives, unless that is "".
func gather(files map[string][]byte, from fs.FS, root string, rename func(string) string) error {
	return fs.WalkDir(from, root, func(name string, entry fs.DirEntry, err error) error {
		if to := rename(name); err == nil && !entry.IsDir() && to != "" {
			files[to], err = fs.ReadFile(from, name)
		}
		return err
	})
}

// addSDK makes the files a module that needs neither a checkout nor a published SDK.
func addSDK(files map[string][]byte) error {
	err := gather(files, p2pmr.SDK, ".", func(name string) string {
		if strings.HasSuffix(name, "_test.go") {
			return ""
		}
		return path.Join(sdkFolder, name)
	})
	var version, requires, sums string
	for line := range strings.Lines(string(files[sdkFolder+"/go.mod"])) {
		if words := strings.Fields(line); len(words) > 1 && words[0] == "go" {
			version = words[1]
		} else if len(words) > 1 && slices.Contains(sdkNeeds, words[0]) {
			requires += fmt.Sprintf("\t%s %s // indirect\n", words[0], words[1])
		}
	}
	for line := range strings.Lines(string(files[sdkFolder+"/go.sum"])) {
		if module, _, _ := strings.Cut(line, " "); slices.Contains(sdkNeeds, module) {
			sums += line
		}
	}
	common := fmt.Sprintf("go %s\n\nrequire (\n%s)\n", version, requires)
	files[sdkFolder+"/go.mod"] = fmt.Appendf(nil, "module %s\n\n%s", sdkModule, common)
	files["go.mod"] = fmt.Appendf(nil, "module job\n\n%s\nrequire %s v0.0.0\n\nreplace %[2]s => ./%s\n", common, sdkModule, sdkFolder)
	files["go.sum"], files[sdkFolder+"/go.sum"] = []byte(sums), []byte(sums)
	return err
}

func writeStarter(ctx context.Context, dir string, files map[string][]byte) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return fmt.Errorf("folder %s cannot be made: %w; choose another", dir, err)
	}
	if entries, err := (fsys.Local{}).List(ctx, dir); err != nil {
		return err
	} else if len(entries) > 0 {
		return fmt.Errorf("folder %s is not empty; choose a new one", dir)
	}
	for name, content := range files {
		name, mode := filepath.Join(dir, name), fs.FileMode(0o666)
		if bytes.HasPrefix(content, []byte("#!")) {
			mode = 0o777
		}
		if err := fsys.WriteFile(name, bytes.NewReader(content), mode); err != nil {
			return err
		}
	}
	return nil
}
