package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/p2pmr/p2pmr/api"
)

func queueCommand() *cobra.Command {
	return group("queue", "Share a cluster among queues of jobs", queueListCommand(), queueSetCommand(), queueRemoveCommand())
}

func queueListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the queues, and count their unfinished jobs", Args: noArgs}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = withClient(func(cmd *cobra.Command, c *api.Client, _ []string) error {
		queues, err := c.Queues(cmd.Context())
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(queues)
		}
		table := newTable()
		fmt.Fprintln(table, "QUEUE\tWEIGHT\tLIMIT\tORDER\tJOBS")
		for _, q := range queues {
			order := "fair"
			if q.FIFO {
				order = "fifo"
			}
			fmt.Fprintf(table, "%s\t%g\t%d%%\t%s\t%d\n", q.Name, q.Weight, q.Limit, order, q.Jobs)
		}
		return table.Flush()
	})
	return cmd
}

func queueSetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "set NAME", Short: "Make a queue, or change the settings that are given", Args: exactly(1, "one queue"),
		Example: `  p2pmr queue set reports --weight 3
  p2pmr queue set nightly --limit 50% --order fifo`,
	}
	f := cmd.Flags()
	weight := f.Float64("weight", 1, "its part of the cluster's time, against other queues with work")
	limit := f.String("limit", "100%", "the `PERCENT` of each node that it may have at most")
	order := f.String("order", "fair", "`fair|fifo`: equal time for its jobs, or the oldest first")
	asJSON := f.Bool("json", false, "print the settings as JSON")
	cmd.RunE = withClient(func(cmd *cobra.Command, c *api.Client, args []string) error {
		percent, err := strconv.Atoi(strings.TrimSuffix(*limit, "%"))
		if err != nil || !strings.HasSuffix(*limit, "%") {
			return api.Usagef("--limit %s is not a percentage; write it like 50%%", *limit)
		}
		if *order != "fair" && *order != "fifo" {
			return api.Usagef("there is no --order %s; choose fair or fifo", *order)
		}
		q, err := c.SetQueue(cmd.Context(), args[0], func(q *api.Queue) {
			setIf(f.Changed("weight"), &q.Weight, *weight)
			setIf(f.Changed("limit"), &q.Limit, percent)
			setIf(f.Changed("order"), &q.FIFO, *order == "fifo")
		})
		if err != nil || !*asJSON {
			return err
		}
		return printJSON(q)
	})
	return cmd
}

func queueRemoveCommand() *cobra.Command {
	return &cobra.Command{
		Use: "rm NAME", Short: "Remove a queue whose jobs have all ended", Args: exactly(1, "one queue"),
		RunE: withClient(func(cmd *cobra.Command, c *api.Client, args []string) error {
			return c.RemoveQueue(cmd.Context(), args[0])
		}),
	}
}
