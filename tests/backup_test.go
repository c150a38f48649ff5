package tests

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/errgroup"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/api/backup"
	"github.com/p2pmr/p2pmr/blocks/namespace"
	"github.com/p2pmr/p2pmr/dht/cluster"
	"github.com/p2pmr/p2pmr/dht/kv"
)

// ledger is a table that the product knows nothing of. Its balances add up to nothing.
const ledger kv.Table = '$'

func wantNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// dialShards returns a hold on the cluster's keys.
func (c *testCluster) dialShards() *cluster.Client {
	c.t.Helper()
	ticket, err := api.ReadTicket(c.ticket)
	wantNoError(c.t, err)
	shards, err := cluster.Dial(c.t.Context(), ticket)
	wantNoError(c.t, err)
	c.t.Cleanup(func() { _ = shards.Close() })
	return shards
}

func ledgerOf(t *testing.T, store kv.Store) (balances map[string]int, total int) {
	balances = map[string]int{}
	for _, r := range ledger.Ranges() {
		for e, err := range kv.All(t.Context(), store, r) {
			wantNoError(t, err)
			n, _ := strconv.Atoi(string(e.Value))
			balances[string(e.Key)], total = n, total+n
		}
	}
	return balances, total
}

// churn moves amounts between accounts, and one file between folders, until stop.
func churn(t *testing.T, store kv.Store) (stop func()) {
	stopping, cancel := context.WithCancel(t.Context())
	var load errgroup.Group
	for seed := range uint64(3) {
		load.Go(func() (err error) {
			for rng := rand.New(rand.NewPCG(seed, 0)); err == nil && stopping.Err() == nil; {
				err = kv.Update(t.Context(), store, func(tx *kv.Txn) error {
					for _, amount := range []int{7, -3, -4} {
						key := ledger.Key([]byte{byte(rng.IntN(64))})
						value, _, err := tx.Get(key)
						if err != nil {
							return err
						}
						n, _ := strconv.Atoi(string(value))
						tx.Put(key, []byte(strconv.Itoa(n+amount)))
					}
					return nil
				})
			}
			return err
		})
	}
	load.Go(func() (err error) {
		for i := 0; err == nil && stopping.Err() == nil; i++ {
			err = namespace.Tree{Store: store}.Rename(t.Context(), fmt.Sprintf("/hop/%d/ball", i%4), fmt.Sprintf("/hop/%d/ball", (i+1)%4))
		}
		return err
	})
	eventually(t, "the load to begin", func() bool { balances, _ := ledgerOf(t, store); return len(balances) > 20 })
	return func() {
		cancel()
		wantNoError(t, load.Wait())
	}
}

func (c *testCluster) backUp(dest string, flags ...string) backup.Summary {
	c.t.Helper()
	return decodeJSON[backup.Summary](c.t, c.must(append([]string{"cluster", "backup", dest, "--json"}, flags...)...))
}

// diesAt runs a command that must be killed at a crash point.
func (c *testCluster) diesAt(point string, args ...string) {
	c.t.Helper()
	cmd := c.command(args...)
	trap := armCommand(c.t, cmd, point, dies)
	if out, err := cmd.CombinedOutput(); err == nil || !trap.sprung() {
		c.t.Fatalf("%v did not reach %s: %s", args, point, out)
	}
}

// backUpWhileDeleting deletes a file for good between a backup's cut and its copying of blocks.
func (c *testCluster) backUpWhileDeleting(store kv.Store, dest, path string) backup.Summary {
	t, tree := c.t, namespace.Tree{Store: store}
	file, err := tree.Stat(t.Context(), path)
	wantNoError(t, err)
	var ids [][16]byte
	for b, err := range tree.Blocks(t.Context(), file) {
		wantNoError(t, err)
		ids = append(ids, [16]byte(b.Id))
	}
	collectable := func() int {
		garbage, err := namespace.Garbage(t.Context(), store, file.ID, namespace.NewID(), ids)
		wantNoError(t, err)
		return len(garbage)
	}
	var out strings.Builder
	cmd := c.command("cluster", "backup", dest, "--json")
	cmd.Stdout, cmd.Stderr = &out, &out
	armCommand(t, cmd, "backup.records-copied", freeze)
	wantNoError(t, cmd.Start())
	awaitFrozen(t, cmd)
	c.must("fs", "rm", "--skip-trash", path)
	eventually(t, "the purge", func() bool { page, err := tree.Page(t.Context(), file.ID, 0); return page == nil && err == nil })
	if n := collectable(); n > 0 {
		t.Errorf("%d blocks may be collected from under the backup", n)
	}
	c.run("cluster", "backup", "prune", dest, "--keep", "1").refused(t, 1, "a backup is under way")
	wantNoError(t, cmd.Process.Signal(syscall.SIGCONT))
	if err := cmd.Wait(); err != nil {
		t.Fatalf("%v: %s", err, &out)
	}
	if n := collectable(); n != len(ids) || n == 0 {
		t.Errorf("after the backup, %d of %d blocks may be collected", n, len(ids))
	}
	return decodeJSON[backup.Summary](t, out.String())
}

func TestBackupAndRestore(t *testing.T) {
	t.Parallel()
	c, dest := startCluster(t, 3), filepath.Join(t.TempDir(), "vault")
	shards := c.dialShards()
	files := map[string]string{"long": prose(1, 40_000), "sub/sole": prose(2, 4200)[:4200], "sub/tiny": "a b\n", "empty": "", "doomed": prose(3, 5000)[:5000]}
	c.store(files, "--block-size", "8KiB")
	for _, command := range []string{
		"fs mkdir /hop/0 /hop/1 /hop/2 /hop/3", "fs cp /in/sub/sole /hop/0/ball", "fs cp /in/sub/sole /binned", "fs rm /binned",
		"fs chown ann:staff /in/long", "fs chmod 600 /in/long", "fs setrep 2 /in/sub/sole", "queue set night --weight 3", "cluster set --trash 99h",
		"job submit wordcount -i /in/long -o /counts",
	} {
		c.must(strings.Fields(command)...)
	}
	hold := newGate(t)
	open := strings.TrimSpace(c.must("job", "submit", "--detach", "--mapper", hold.before("cat"), "--env", "PASSWORD=words of a running job", "-i", "/in/sub/tiny", "-o", "/never"))
	hold.await(1)

	stop := churn(t, shards)
	first := c.backUpWhileDeleting(shards, dest, "/in/doomed")
	stop()
	c.must("fs", "cp", "/in/sub/sole", "/later")
	c.diesAt("backup.blocks-copied", "cluster", "backup", dest)
	second := c.backUp(dest)
	if first.NewBlocks != first.Blocks || second.NewBlocks != 0 || second.Blocks != first.Blocks || second.NewBytes != 0 && second.NewBytes >= first.NewBytes-first.Bytes {
		t.Errorf("the backups are %+v, and after one that was killed %+v", first, second)
	}
	if listed := decodeJSON[[]backup.Summary](t, c.must("cluster", "backup", "list", dest, "--json")); len(listed) != 2 || listed[0].Name != first.Name {
		t.Errorf("the list is %+v", listed)
	}
	c.wantNotInRecords(dest, "words of a running job")
	c.run("cluster", "restore", dest).refused(t, 1, "already holds", "new cluster")

	early := startCluster(t, 1)
	early.must("cluster", "restore", dest, "--backup", first.Name)
	if balances, total := ledgerOf(t, early.dialShards()); total != 0 || len(balances) <= 20 {
		t.Errorf("the %d restored balances add up to %d", len(balances), total)
	}
	if balls := early.must("fs", "find", "/hop", "--name", "ball"); strings.Count(balls, "\n") != 1 {
		t.Errorf("the file that was being renamed is at %q", balls)
	}
	if got := early.fetch("/in"); !maps.Equal(got, files) {
		t.Errorf("restored %v, not %v", sizesOf(got), sizesOf(files))
	}
	if again := early.backUp(dest); again.NewBlocks != 0 {
		t.Errorf("a backup of the restored cluster copied %d blocks", again.NewBlocks)
	}

	late := startCluster(t, 2)
	late.refusesDamage(dest, second.Name)
	for range 3 {
		late.diesAt("restore.between-batches", "cluster", "restore", dest, "--backup", second.Name)
	}
	if top := late.must("fs", "find", "/"); top != "/\n/UNFINISHED-RESTORE-"+second.Name+"\n" {
		t.Errorf("a half-restored cluster shows %q", top)
	}
	late.run("cluster", "restore", dest, "--backup", first.Name).refused(t, 1, "part of backup "+second.Name)
	late.run("cluster", "backup", dest).refused(t, 1, "only part of backup")
	late.must("cluster", "restore", dest)
	for _, command := range []string{"fs ls -R --json /", "fs trash --json", "fs checksum /in/long /in/sub/sole /in/sub/tiny /later /counts/part*"} {
		if got, want := late.must(strings.Fields(command)...), c.must(strings.Fields(command)...); got != want {
			t.Errorf("%s gives\n%s\nand gave\n%s", command, got, want)
		}
	}
	restored := late.dialShards()
	got, _ := ledgerOf(t, restored)
	if want, _ := ledgerOf(t, shards); !maps.Equal(got, want) || restored.Settings() != shards.Settings() {
		t.Errorf("restored %v with %+v, not %v with %+v", got, restored.Settings(), want, shards.Settings())
	}
	if s := late.status(open); !strings.Contains(s.Error, "restored from a backup") {
		t.Errorf("the job that was running is %+v", s)
	}
	if jobs, queues := late.must("job", "list"), late.must("queue", "list"); !strings.Contains(jobs, "succeeded") || !strings.Contains(queues, "night") {
		t.Errorf("restored the jobs\n%s\nand the queues\n%s", jobs, queues)
	}
	late.must("fs", "restore", "/binned")
	if late.must("fs", "cat", "/binned") != files["sub/sole"] {
		t.Error("the file from the trash has other bytes")
	}
	late.must("job", "submit", "wordcount", "-i", "/in/long", "-o", "/never")
	late.wantHealthy()
	hold.open()
}

// wantNotInRecords looks for a phrase, the ticket and a member's address in what a backup stores.
func (c *testCluster) wantNotInRecords(dest, phrase string) {
	ticket, err := api.ReadTicket(c.ticket)
	wantNoError(c.t, err)
	unpacker, err := zstd.NewReader(nil)
	wantNoError(c.t, err)
	defer unpacker.Close()
	var all []byte
	for _, packed := range filesIn(c.t, filepath.Join(dest, "records")) {
		all, err = unpacker.DecodeAll([]byte(packed), all)
		wantNoError(c.t, err)
	}
	for text, want := range map[string]bool{"/binned": true, phrase: false, ticket.Encode(): false, c.nodes[0].addrs[0]: false} {
		if strings.Contains(string(all), text) != want {
			c.t.Errorf("that the records hold %q is not %t", text, want)
		}
	}
}

// refusesDamage harms one file of each kind in turn, and mends it.
func (c *testCluster) refusesDamage(dest, name string) {
	t := c.t
	manifest := filepath.Join(dest, "backups", name)
	text, err := os.ReadFile(manifest)
	wantNoError(t, err)
	runs := decodeJSON[struct{ Runs []string }](t, string(text[64:])).Runs
	blocks, err := filepath.Glob(filepath.Join(dest, "blocks", "*", "*"))
	wantNoError(t, err)
	long := blocks[slices.IndexFunc(blocks, func(file string) bool { info, err := os.Stat(file); return err == nil && info.Size() > 8<<10 })]
	for _, file := range []string{manifest, filepath.Join(dest, "records", runs[0]), long} {
		sound, err := os.ReadFile(file)
		wantNoError(t, err)
		named := func(command ...string) {
			if r := c.run(append(command, dest, "--backup", name)...); r.code != 1 || !strings.Contains(r.stderr, filepath.Base(file)) {
				t.Errorf("with %s harmed, %v gives %+v", file, command, r)
			}
		}
		flipped := slices.Clone(sound)
		flipped[len(flipped)/2] ^= 1
		wantNoError(t, os.WriteFile(file, flipped, 0o600))
		named("cluster", "backup", "verify")
		wantNoError(t, os.Remove(file))
		named("cluster", "restore")
		wantNoError(t, os.WriteFile(file, sound, 0o600))
	}
	c.must("cluster", "backup", "verify", dest, "--backup", name)
	if _, err := (namespace.Tree{Store: c.dialShards()}).Stat(t.Context(), "/UNFINISHED-RESTORE-"+name); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a restore that was refused has begun: %v", err)
	}
}
