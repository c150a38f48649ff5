package tests

import (
	"encoding/json"
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// importOrder lists the top-level folders. Each may import only itself and those after it.
var importOrder = []string{"tests", "docs", "configs", "cmd", "node", "api", "coordinator", "shuffle", "blocks", "dht"}

// lightPackages link neither gRPC, libp2p nor Badger, so that a user's job builds fast and stays small.
var lightPackages = []string{
	"api/jobs", "api/mr", "api/mr/mrtest",
	"coordinator/local", "coordinator/plan", "coordinator/sched", "coordinator/task", "coordinator/worker",
	"shuffle/run", "shuffle/sorter",
	"blocks/format", "blocks/fsys", "blocks/place",
	"dht/durable", "dht/kv", "dht/ring",
}

type listedPackage struct {
	ImportPath                               string
	Imports, TestImports, XTestImports, Deps []string
}

// listPackages returns the module's packages by their paths within it.
func listPackages(t *testing.T) map[string]listedPackage {
	t.Helper()
	// `go test` reuses a result until a folder that a test has opened changes, and cannot see
	// what the go command reads for this test or for the build of p2pmr.
	err := filepath.WalkDir(checkout, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == ".git" && entry.IsDir() {
			return fs.SkipDir
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	list := exec.CommandContext(t.Context(), "go", "list", "-json=ImportPath,Imports,TestImports,XTestImports,Deps", modulePath+"/...")
	packages := map[string]listedPackage{}
	for d := json.NewDecoder(strings.NewReader(resultOf(t, list).succeeded(t))); d.More(); {
		var p listedPackage
		if err := d.Decode(&p); err != nil {
			t.Fatal(err)
		}
		packages[strings.TrimPrefix(p.ImportPath, modulePath+"/")] = p
	}
	return packages
}

func TestImportsRunDown(t *testing.T) {
	t.Parallel()
	level := func(path string) int {
		top, _, _ := strings.Cut(path, "/")
		return slices.Index(importOrder, top)
	}
	for path, p := range listPackages(t) {
		if level(path) < 0 && path != modulePath { // the root only embeds sources
			t.Errorf("%s is in none of the top-level folders %v", path, importOrder)
		}
		for _, imported := range slices.Concat(p.Imports, p.TestImports, p.XTestImports) {
			if other, ours := strings.CutPrefix(imported, modulePath+"/"); ours && level(other) < level(path) {
				t.Errorf("%s imports %s, which is above it", path, other)
			}
		}
	}
}

func TestImportsOfLightPackages(t *testing.T) {
	t.Parallel()
	packages := listPackages(t)
	for _, path := range lightPackages {
		p, ok := packages[path]
		if !ok {
			t.Errorf("there is no package %s", path)
		}
		for _, heavy := range []string{"github.com/libp2p/", "github.com/dgraph-io/badger", "google.golang.org/grpc"} {
			if i := slices.IndexFunc(p.Deps, func(dep string) bool { return strings.HasPrefix(dep, heavy) }); i >= 0 {
				t.Errorf("%s links %s", path, p.Deps[i])
			}
		}
	}
}
