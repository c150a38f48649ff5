package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/api/units"
	"github.com/p2pmr/p2pmr/dht/ring"
	"github.com/p2pmr/p2pmr/node/settings"
)

func clusterCommand() *cobra.Command {
	cmd := group("cluster", "Start, stop, inspect and change a cluster",
		clusterUpCommand(), clusterDownCommand(), clusterStatusCommand(), clusterFsckCommand(), clusterWaitCommand(), clusterTicketCommand(),
		clusterRemoveCommand(), clusterMaintenanceCommand(), clusterSetCommand(), clusterRecoverCommand(), clusterRejoinCommand(),
		clusterBackupCommand(), clusterRestoreCommand())
	settings.AddFlags(cmd.PersistentFlags(), settings.Dir)
	return cmd
}

func clusterStatusCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "List the nodes, and say whose loss would stop the cluster", Args: noArgs}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = withClient(func(cmd *cobra.Command, c *api.Client, _ []string) error {
		status, err := c.Status(cmd.Context())
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(status)
		}
		table := newTable()
		fmt.Fprintln(table, "NODE\tHOST\tRACK\tADDRESS\tSTATE\tUSED\tVERSION")
		for _, n := range status.Nodes {
			state, used := n.State, units.Size(n.UsedBytes).Rounded()
			if !n.Reachable {
				state, used = cmp.Or(map[string]string{"live": "unreachable", "dead": "dead"}[state], state+", unreachable"), "-"
			}
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", ring.Short(n.ID), n.Host, cmp.Or(n.Rack, "-"), strings.Join(n.Addrs, ","), state, used, n.Version)
		}
		if err := table.Flush(); err != nil {
			return err
		}
		_, err = fmt.Fprintf(stdout{}, "\n%s\n%s", api.Verdict(status), mixedVersions(status))
		return err
	})
	return cmd
}

// mixedVersions returns a line about a cluster in the middle of an upgrade, or else "".
func mixedVersions(s api.ClusterStatus) string {
	versions := s.Versions()
	if len(versions) < 2 {
		return ""
	}
	var parts []string
	for _, version := range slices.Sorted(maps.Keys(versions)) {
		parts = append(parts, version+" on "+counted(len(versions[version]), "node"))
	}
	return "The nodes run different versions: " + strings.Join(parts, ", ") + ". Finish the upgrade one node at a time.\n"
}

func clusterWaitCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "wait", Short: "Wait until the cluster is settled and every block has its copies", Args: noArgs}
	timeout := cmd.Flags().Duration("timeout", 0, "fail after this `TIME` (default: never)")
	cmd.RunE = withClient(func(cmd *cobra.Command, c *api.Client, _ []string) error {
		ctx := cmd.Context()
		if *timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, *timeout)
			defer cancel()
		}
		line, awaited := newStatusLine(), "the cluster to answer"
		defer line.clear()
		show := line.waiting()
		err := c.WaitHealthy(ctx, func(what string) {
			awaited = what
			show(what)
		})
		if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return fmt.Errorf("waited %s in vain for %s; see `p2pmr cluster status` and `p2pmr cluster fsck`", *timeout, awaited)
		}
		return err
	})
	return cmd
}
