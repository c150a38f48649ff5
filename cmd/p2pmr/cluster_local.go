package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/api/home"
	"github.com/p2pmr/p2pmr/coordinator/worker"
	"github.com/p2pmr/p2pmr/node/localcluster"
	"github.com/p2pmr/p2pmr/node/settings"
)

// maxLocalNodes keeps a slip of the finger from starting thousands of processes.
const maxLocalNodes = 64

func clusterUpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "up [--nodes N] [--racks R] [--dir FOLDER]",
		Short: "Start nodes in the background on this machine",
		Long: `Start nodes in the background on this machine, and wait until the cluster is settled. Run again,
it restarts the nodes that are stopped, and adds more if --nodes is higher. Unless --cpus and
--memory say otherwise, each node offers an equal share of the machine.`,
		Args: noArgs,
	}
	var o localcluster.Options
	names := []string{settings.CPUs, settings.Memory, settings.Storage, settings.Scratch, settings.HTTP, settings.Hive, settings.ZooKeeper, settings.HBase, settings.Allow, settings.DeadAfter, settings.Trash, settings.Replicas}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.IntVar(&o.Nodes, "nodes", 0, fmt.Sprintf("`NUMBER` of nodes (default: as many as there are, or %d)", localcluster.DefaultNodes))
	flags.IntVar(&o.Racks, "racks", 0, "`NUMBER` of racks that new nodes pretend to stand in")
	settings.AddFlags(flags, names...)
	flags.Lookup(settings.CPUs).Usage = "`NUMBER` of cores that each node offers to tasks"
	flags.Lookup(settings.Memory).Usage = "`SIZE` of memory that each node offers to tasks"
	flags.Lookup(settings.HTTP).Usage = "`HOST:PORT` at which the first node serves the dashboard and WebHDFS; the others take the ports after it, or with port 0 any"
	flags.Lookup(settings.Hive).Usage = "`HOST:PORT` at which the first node serves HiveQL to JDBC and PyHive; the others follow as with --http"
	flags.Lookup(settings.HBase).Usage = "`HOST:PORT` at which the first node serves HBase's Thrift clients; the others follow as with --http"
	flags.Lookup(settings.ZooKeeper).Usage = "`HOST:PORT` at which the first node serves ZooKeeper's clients; the others follow as with --http"
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		for name, n := range map[string]int{"nodes": o.Nodes, "racks": o.Racks} {
			if flags.Changed(name) && (n < 1 || n > maxLocalNodes) {
				return api.Usagef("--%s is %d; give a number from 1 to %d", name, n, maxLocalNodes)
			}
		}
		s, err := settings.Load(flags, names...)
		if err != nil {
			return err
		}
		if err := checkOpenPorts(s); err != nil {
			return err
		}
		if o.Dir, err = localDir(cmd); err != nil {
			return err
		}
		if o.Executable, err = os.Executable(); err != nil {
			return err
		}
		o.HTTP, o.Hive, o.Storage = s.HTTP, s.Hive, s.Storage
		o.ZooKeeper, o.HBase, o.Allow = s.ZooKeeper, s.HBase, s.Allow
		o.Offer, o.Scratch, o.Settings = worker.Resources{MilliCPUs: s.MilliCPUs, Memory: s.Memory}, s.Scratch, clusterSettings(s)
		began, line := time.Now(), newStatusLine()
		o.OnWait = line.waiting()
		result, err := localcluster.Up(cmd.Context(), o)
		line.clear()
		if err != nil {
			return err
		}
		printUp(o, result, time.Since(began))
		for _, name := range []string{settings.DeadAfter, settings.Trash, settings.Replicas} {
			if flags.Changed(name) && !result.Founded {
				fmt.Fprintf(os.Stderr, "--%s changed nothing: it counts only for a new cluster; use `p2pmr cluster set`\n", name)
			}
		}
		return nil
	}
	return cmd
}

func printUp(o localcluster.Options, r localcluster.Result, took time.Duration) {
	fmt.Fprintf(os.Stderr, "the cluster in %s is up with %s (%d started, in %s)\n", o.Dir, counted(r.Nodes, "node"), r.Started, took.Round(10*time.Millisecond))
	if o.Nodes != 0 && o.Nodes < r.Nodes {
		fmt.Fprintln(os.Stderr, "it has more than --nodes asks for, since `cluster up` never removes one")
	}
	if r.Absent > 0 {
		fmt.Fprintf(os.Stderr, "it also lists %s out of reach; see `p2pmr cluster status`\n", counted(r.Absent, "node"))
	} else if r.Nodes == 2 {
		fmt.Fprintln(os.Stderr, "it stops if either node does; three nodes survive the loss of one")
	}
	if len(r.HTTP) > 0 {
		fmt.Fprintf(os.Stderr, "it serves WebHDFS at %s, with the token in %s\n", strings.Join(r.HTTP, ", "), filepath.Join(o.Dir, api.TokenFile))
		fmt.Fprintf(os.Stderr, "for the dashboard, open http://%s/ and paste that token\n", r.HTTP[0])
	}
	if len(r.Hive) > 0 {
		fmt.Fprintf(os.Stderr, "it serves HiveQL at %s, with the password in %s\n", strings.Join(r.Hive, ", "), filepath.Join(o.Dir, api.TokenFile))
	}
	if len(r.ZooKeeper) > 0 {
		fmt.Fprintf(os.Stderr, "it serves ZooKeeper's clients at %s\n", strings.Join(r.ZooKeeper, ","))
	}
	if len(r.HBase) > 0 {
		fmt.Fprintf(os.Stderr, "it serves HBase's Thrift clients at %s\n", strings.Join(r.HBase, ", "))
	}
	for _, flag := range [][2]string{{settings.HBase, o.HBase}, {settings.ZooKeeper, o.ZooKeeper}, {settings.HTTP, o.HTTP}, {settings.Hive, o.Hive}} {
		if flag[1] != "" && r.Started < r.Nodes {
			fmt.Fprintf(os.Stderr, "--%s changed nothing for the nodes that ran already; stop them first with `p2pmr cluster down`\n", flag[0])
		}
	}
	if o.Dir != home.Data() {
		fmt.Fprintf(os.Stderr, "use it with --cluster %[1]s or P2PMR_CLUSTER=%[1]s\n", o.Dir)
	}
}

func clusterDownCommand() *cobra.Command {
	return &cobra.Command{
		Use: "down [--dir FOLDER]", Short: "Stop the nodes that `cluster up` started; their data stays", Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := localDir(cmd)
			if err != nil {
				return err
			}
			stopped, err := localcluster.Down(cmd.Context(), dir)
			if err == nil {
				fmt.Fprintf(os.Stderr, "stopped %s; the data stays in %s\n", counted(stopped, "node"), dir)
			}
			return err
		},
	}
}

// localDir returns the folder that up and down act on. While other commands mean another cluster,
// that is never silently the default one.
func localDir(cmd *cobra.Command) (string, error) {
	s, err := settings.Load(cmd.Flags(), settings.Cluster, settings.Dir)
	if err != nil {
		return "", err
	}
	if s.Cluster == "" || cmd.Flags().Changed(settings.Dir) {
		return dataDir(s)
	}
	if dir := strings.TrimSuffix(filepath.Clean(s.Cluster), "/"+api.TicketFile); localcluster.Exists(dir) {
		return dir, nil
	}
	return "", api.Usagef("%s names no folder that `p2pmr cluster up` has used; give --dir the folder of the local cluster", s.Source(settings.Cluster))
}
