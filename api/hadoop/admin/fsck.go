package admin

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/api/hadoop/shell"
	"github.com/p2pmr/p2pmr/blocks/fsck"
	"github.com/p2pmr/p2pmr/blocks/fsys"
)

// Fsck is `hdfs fsck`. Unlike Hadoop's it asks the nodes, and fails for a path that is not there.
var Fsck = onCluster("fsck", exitError, func(c call) error {
	k, path := checker{call: c}, "/"
	known := []string{"-files", "-blocks", "-locations", "-racks", "-openforwrite", "-showprogress", "-list-corruptfileblocks", "-delete"}
	paths := slices.DeleteFunc(slices.Clone(c.args), func(word string) bool { return slices.Contains(known, word) })
	if i := slices.IndexFunc(paths, func(word string) bool { return strings.HasPrefix(word, "-") }); i >= 0 {
		return fmt.Errorf("%s is not supported; give one path, and any of %s", paths[i], strings.Join(known, " "))
	} else if len(paths) > 1 {
		return fmt.Errorf("can only operate on one path at a time '%s'", paths[1])
	} else if len(paths) == 1 {
		scheme, _, rest := fsys.SplitURI(paths[0])
		if scheme != "" && scheme != "hdfs" {
			return fmt.Errorf("%s is not in the cluster; give a path that is", paths[0])
		}
		path = shell.InCluster(c.conf.User(), rest)
	}
	return k.check(path)
})

type checker struct {
	call
	nodes   map[string]api.NodeStatus
	corrupt []string
	copies  int64
}

func (k *checker) has(flag string) bool { return slices.Contains(k.args, flag) }

func (k *checker) check(path string) error {
	top, err := k.Files().Stat(k.ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("Path '%s' does not exist", path) //nolint:staticcheck // Hadoop's words
	} else if err != nil {
		return err
	}
	status, err := k.Status(k.ctx)
	if err != nil {
		return err
	}
	k.nodes = map[string]api.NodeStatus{}
	for _, node := range status.Nodes {
		k.nodes[node.ID] = node
	}
	report, err := k.Fsck(k.ctx, path, api.FsckOptions{Each: k.file})
	if err == nil && k.has("-delete") {
		err = k.removeCorrupt(report)
	}
	if err != nil {
		return err
	}
	if k.has("-list-corruptfileblocks") {
		k.printf("The filesystem under path '%s' has %d CORRUPT files\n", path, len(k.corrupt))
	} else if err := k.summary(top, report); err != nil {
		return err
	}
	if report.Missing > 0 {
		return exit(1)
	}
	return nil
}

func (k *checker) file(f api.FsckFile) error {
	var missing, few int
	for _, b := range f.Blocks {
		k.copies += int64(len(b.Nodes))
		switch b.State {
		case fsck.UnderReplicated:
			few++
		case fsck.Missing:
			if missing++; k.has("-list-corruptfileblocks") {
				k.printf("blk_%s\t%s\n", b.ID, f.Path)
			}
		}
	}
	verdict := "OK"
	if missing > 0 {
		k.corrupt, verdict = append(k.corrupt, f.Path), fmt.Sprintf("MISSING %d blocks", missing)
	} else if few > 0 {
		verdict = fmt.Sprintf("Under replicated %d blocks", few)
	}
	switch {
	case k.has("-list-corruptfileblocks"):
	case k.has("-files"):
		info, err := k.Files().Stat(k.ctx, f.Path)
		if errors.Is(err, fs.ErrNotExist) { // removed meanwhile
			return nil
		} else if err != nil {
			return err
		}
		k.printf("%s %d bytes, replicated: replication=%d, %d block(s):  %s\n", f.Path, info.Size, info.Replicas, len(f.Blocks), verdict)
		if k.has("-blocks") {
			k.blocks(f)
		}
	case verdict != "OK":
		k.printf("%s: %s\n", f.Path, verdict)
	}
	return nil
}

func (k *checker) blocks(f api.FsckFile) {
	for i, b := range f.Blocks {
		k.printf("%d. blk_%s Live_repl=%d", i, b.ID, len(b.Nodes))
		var places []string
		for _, id := range b.Nodes {
			if node := k.nodes[id]; k.has("-racks") {
				places = append(places, rackOf(node)+"/"+node.Host)
			} else if k.has("-locations") {
				places = append(places, fmt.Sprintf("DatanodeInfoWithStorage[%s,%s,DISK]", node.Host, id))
			}
		}
		if len(places) > 0 {
			k.printf("  [%s]", strings.Join(places, ", "))
		}
		k.printf("\n")
	}
	k.printf("\n")
}

// removeCorrupt moves damaged files to the trash, but not while a silent node may have their blocks.
func (k *checker) removeCorrupt(report api.FsckReport) error {
	if report.Lost < report.Missing {
		return errors.New("nothing was deleted, since a node that is not dead did not answer; start it, or wait until it is declared dead")
	}
	for _, path := range k.corrupt {
		if err := k.Files().Remove(k.ctx, path, api.RemoveOptions{}); err != nil {
			return err
		}
	}
	return nil
}

func (k *checker) summary(top api.FileInfo, r api.FsckReport) error {
	sum, err := k.Files().Summarize(k.ctx, top)
	if err != nil {
		return err
	}
	verdict, racks, live := "HEALTHY", map[string]bool{}, 0
	if r.Missing > 0 {
		verdict = "CORRUPT"
	}
	for _, node := range k.nodes {
		if node.Reachable {
			racks[node.Rack] = true
			live++
		}
	}
	share := func(n int64) string { return fmt.Sprintf("%d (%.1f %%)", n, percent(n, r.Checked)) }
	k.printf("\nStatus: %s\n Number of data-nodes:\t%d\n Number of racks:\t\t%d\n Total dirs:\t\t\t%d\n Total symlinks:\t\t0\n\n", verdict, live, len(racks), sum.Folders)
	k.printf("Replicated Blocks:\n Total size:\t%d B\n Total files:\t%d\n Total blocks (validated):\t%d\n", sum.Size, sum.Files, r.Checked)
	k.printf(" Minimally replicated blocks:\t%s\n Under-replicated blocks:\t%s\n Mis-replicated blocks:\t\t%s\n", share(r.Checked-r.Missing), share(r.UnderReplicated), share(r.Misplaced))
	k.printf(" Default replication factor:\t%d\n Average block replication:\t%.1f\n", k.Settings().Replicas, percent(k.copies, r.Checked)/100)
	k.printf(" Missing blocks:\t\t%d\n Corrupt blocks:\t\t%[1]d\n\n\nThe filesystem under path '%s' is %s\n", r.Missing, top.Path, verdict)
	return nil
}
