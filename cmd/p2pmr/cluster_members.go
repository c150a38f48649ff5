package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/dht/ring"
	"github.com/p2pmr/p2pmr/node"
	"github.com/p2pmr/p2pmr/node/settings"
)

func oneNode(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("`%s` takes the ID of one node, as `p2pmr cluster status` prints it", cmd.CommandPath())
	}
	return nil
}

func clusterRemoveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "remove ID [--dead | --cancel]", Short: "Empty a node, and take it out of the cluster", Args: oneNode,
		Long: `Move a node's blocks and metadata to the others, wait for that, and take it out of the cluster for
good. The node then stops, and its folder may be deleted. The command refuses to lose the last copy
of a block, or a majority. If it is interrupted, run it again, or keep the node with --cancel.`,
	}
	dead := cmd.Flags().Bool("dead", false, "the node is gone for good, and cannot be emptied")
	cancel := cmd.Flags().Bool("cancel", false, "keep a node whose removal has not finished")
	cmd.RunE = withClient(func(cmd *cobra.Command, c *api.Client, args []string) error {
		if *cancel && *dead {
			return api.Usagef("--dead removes a node and --cancel keeps it; give only one of them")
		} else if *cancel {
			return c.CancelRemove(cmd.Context(), args[0])
		}
		line := newStatusLine()
		err := c.RemoveNode(cmd.Context(), args[0], api.RemoveNodeOptions{Dead: *dead, OnWait: line.waiting()})
		line.clear()
		if err != nil {
			return err
		}
		fmt.Fprintf(os.Stderr, "node %s is removed, and its folder may be deleted\n", ring.Short(args[0]))
		printVerdict(cmd.Context(), c)
		return nil
	})
	return cmd
}

func clusterMaintenanceCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "maintenance ID [--for 1h]", Short: "Let a node be away for a while without its data moving", Args: oneNode}
	d := cmd.Flags().Duration("for", time.Hour, "`TIME` for which the node is not marked dead; 0 ends its maintenance")
	cmd.RunE = withClient(func(cmd *cobra.Command, c *api.Client, args []string) error {
		if err := c.Maintain(cmd.Context(), args[0], *d); err != nil || *d == 0 {
			return err
		}
		fmt.Fprintf(os.Stderr, "node %s may be away for %s\n", ring.Short(args[0]), *d)
		printVerdict(cmd.Context(), c)
		return nil
	})
	return cmd
}

func clusterSetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "set [--replicas N] [--dead-after TIME] [--trash TIME] [--keep-blocks=false]", Short: "Change the cluster's settings, and print them", Args: noArgs,
	}
	names, flags := []string{settings.Replicas, settings.DeadAfter, settings.Trash}, cmd.Flags()
	settings.AddFlags(flags, names...)
	keep := flags.Bool("keep-blocks", false, "whether to keep even the blocks that no file lists, as after a recovery")
	cmd.RunE = withClient(func(cmd *cobra.Command, c *api.Client, _ []string) error {
		given, err := settings.Load(flags, names...)
		if err != nil {
			return err
		}
		// Only flags count: a variable or the config file must not change a cluster in passing.
		err = c.Set(cmd.Context(), func(s *api.ClusterSettings) {
			setIf(flags.Changed(settings.Replicas), &s.Replicas, given.Replicas)
			setIf(flags.Changed(settings.DeadAfter), &s.DeadAfter, given.DeadAfter)
			setIf(flags.Changed(settings.Trash), &s.Trash, given.Trash)
			setIf(flags.Changed("keep-blocks"), &s.KeepBlocks, *keep)
		})
		if err != nil {
			return err
		}
		s := c.Settings()
		_, err = fmt.Fprintf(stdout{}, "replicas: %d\ndead-after: %s\ntrash: %s\nkeep-blocks: %t\n", s.Replicas, s.DeadAfter, s.Trash, s.KeepBlocks)
		return err
	})
	return cmd
}

func clusterRejoinCommand() *cobra.Command {
	return &cobra.Command{
		Use: "rejoin --dir FOLDER --cluster TICKET", Short: "Make a refused data folder a new member that keeps its blocks", Args: noArgs,
		Long: `Give a stopped node a new identity, with which its next start joins the cluster. It keeps its blocks
and forgets its metadata. This is for a folder that is refused: a backup or a copy, a removed node's,
or one that a recovery left behind.`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := settings.Load(cmd.Flags(), settings.Cluster, settings.Dir)
			if err != nil {
				return err
			}
			if !cmd.Flags().Changed(settings.Dir) || s.Cluster == "" {
				return api.Usagef("give --dir the node's data folder, and --cluster a current ticket of its cluster")
			}
			ticket, err := api.ReadTicket(s.Cluster)
			if err != nil {
				return err
			}
			listed, err := node.Rejoin(cmd.Context(), s.Dir, ticket)
			if err != nil {
				return err
			}
			fmt.Fprintf(os.Stderr, "the node joins as a new member when it next starts, as with `p2pmr node --dir %s`\n", s.Dir)
			if listed != "" {
				fmt.Fprintf(os.Stderr, "after that, unless its old self runs elsewhere, run `p2pmr cluster remove %s --dead`\n", ring.Short(listed))
			}
			return nil
		},
	}
}

// printVerdict says whose loss would stop the cluster after a change, if the cluster answers.
func printVerdict(ctx context.Context, c *api.Client) {
	if status, err := c.Status(ctx); err == nil {
		fmt.Fprintln(os.Stderr, api.Verdict(status))
	}
}
