package main

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/api/home"
	"github.com/p2pmr/p2pmr/coordinator/worker"
	"github.com/p2pmr/p2pmr/dht"
	"github.com/p2pmr/p2pmr/dht/peer"
	"github.com/p2pmr/p2pmr/node"
	"github.com/p2pmr/p2pmr/node/gateway"
	"github.com/p2pmr/p2pmr/node/logs"
	"github.com/p2pmr/p2pmr/node/settings"
)

func nodeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "node [--init | --join TICKET]",
		Short: "Run one node of a cluster, until Ctrl-C or SIGTERM",
		Long: `Run one node of a cluster, until Ctrl-C or SIGTERM.

The first node founds the cluster, and writes a ticket to its data folder, with which the others
join. Whoever holds the ticket can run code on every node. Run again with the same --dir, a node
is the same member on the same port, and --init and --join change nothing.`,
		Example: `  p2pmr node --dir /data/a --listen 10.0.0.5:7700 --rack r1 --init
  p2pmr node --dir /data/b --listen 10.0.0.6:7700 --rack r2 --join ./ticket`,
		Args: noArgs,
	}
	names := []string{settings.Dir, settings.Listen, settings.Advertise, settings.HTTP, settings.HTTPHosts, settings.Hive, settings.ZooKeeper, settings.HBase, settings.Allow, settings.Rack, settings.Init, settings.Join,
		settings.CPUs, settings.Memory, settings.Storage, settings.ShardSize, settings.Scratch, settings.TaskUser, settings.LogFormat, settings.LogLevel,
		settings.DeadAfter, settings.Trash, settings.Replicas}
	cmd.Flags().SortFlags = false
	settings.AddFlags(cmd.Flags(), names...)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed(settings.Cluster) {
			return api.Usagef("a node takes the cluster's ticket as --join, not as --cluster")
		}
		s, err := settings.Load(cmd.Flags(), names...)
		if err != nil {
			return err
		}
		if err := checkOpenPorts(s); err != nil {
			return err
		}
		machine := worker.Machine()
		c := node.Config{
			Listen: s.Listen, Advertise: s.Advertise, HTTP: s.HTTP, HTTPHosts: s.HTTPHosts, Hive: s.Hive, Rack: s.Rack, Scratch: s.Scratch, Storage: s.Storage, ShardSize: s.ShardSize, Settings: clusterSettings(s),
			ZooKeeper: s.ZooKeeper, HBase: s.HBase, Allow: s.Allow,
			Offer: worker.Resources{MilliCPUs: cmp.Or(s.MilliCPUs, machine.MilliCPUs), Memory: cmp.Or(s.Memory, machine.Memory)},
			Log:   logs.New(os.Stderr, s.LogJSON, s.LogLevel),
		}
		if c.Dir, err = dataDir(s); err != nil {
			return err
		}
		if c.Executable, err = node.Executable(); err != nil {
			return err
		}
		if err := chooseTaskUser(&c, s); err != nil {
			return err
		}
		if err := chooseCluster(&c, s); err != nil {
			return err
		}
		peer.LogTo(c.Log)
		return node.Run(cmd.Context(), c)
	}
	return cmd
}

// chooseTaskUser decides who tasks run as, and what beside the data folder must be kept from them.
func chooseTaskUser(c *node.Config, s *settings.Settings) (err error) {
	if s.TaskUser == "" {
		return nil
	}
	if c.TaskUser, err = worker.NewUser(s.TaskUser, c.Executable); err != nil {
		return api.Usagef("%s is %q, but %v", s.Source(settings.TaskUser), s.TaskUser, err)
	}
	if hideTickets(s.Join) != s.Join {
		if s.Source(settings.Join) == "--"+settings.Join {
			return api.Usagef("tasks can list the node's arguments, and so would see the ticket; give --join a ticket file")
		}
	} else if info, err := os.Stat(s.Join); err == nil {
		path, err := filepath.Abs(s.Join)
		if info.IsDir() {
			path = filepath.Join(path, api.TicketFile)
		}
		c.Private = append(c.Private, path)
		return err
	}
	return nil
}

// chooseCluster decides whether the node resumes, founds or joins.
func chooseCluster(c *node.Config, s *settings.Settings) error {
	member, err := node.IsMember(c.Dir)
	switch {
	case err != nil:
		return err
	case s.Init && s.Join != "":
		return api.Usagef("%s founds a cluster and %s joins one; give only one of them", s.Source(settings.Init), s.Source(settings.Join))
	case s.Join != "":
		// A member must start even if the file that it once joined with is gone.
		if ticket, err := api.ReadTicket(s.Join); err == nil {
			c.Join = &ticket
		} else if !member {
			return err
		}
	case member:
	case s.Init, s.Source(settings.Init) == "" && onTerminal():
		c.Found = true
	default:
		return api.Usagef("%s holds no node yet; give --init to found a cluster or --join TICKET to join one, or else check that its disk is mounted", c.Dir)
	}
	return nil
}

// onTerminal reports whether a person is there to see a cluster being founded.
func onTerminal() bool { return isTerminal(os.Stdin) && isTerminal(os.Stderr) }

func dataDir(s *settings.Settings) (string, error) {
	if dir := cmp.Or(s.Dir, home.Data()); dir != "" {
		return dir, nil
	}
	return "", api.Usagef("there is no default data folder, since HOME is not set; give --dir")
}

func clusterSettings(s *settings.Settings) dht.Settings {
	return dht.Settings{Replicas: s.Replicas, DeadAfter: s.DeadAfter, Trash: s.Trash}
}

// checkOpenPorts refuses, before anything starts, to offer strangers a protocol that has no login.
func checkOpenPorts(s *settings.Settings) error {
	if err := cmp.Or(gateway.CheckOpen("ZooKeeper", s.ZooKeeper, s.Allow), gateway.CheckOpen("HBase", s.HBase, s.Allow)); err != nil {
		return api.Usagef("%v", err)
	}
	return nil
}
