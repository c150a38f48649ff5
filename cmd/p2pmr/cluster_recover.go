package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/dht/ring"
)

func clusterRecoverCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "recover [--yes [ID...]]", Short: "Rebuild a cluster that has lost its majority for good", Args: cobra.ArbitraryArgs,
		Long: `Rebuild a cluster that has lost its majority, from the nodes that answer. The others are shut out for
good, and changes that only they had are lost, so first start every node that can be started.
Without --yes, it only says what it would do. With IDs, it gives up those nodes and no others.`,
	}
	yes := cmd.Flags().Bool("yes", false, "give up the nodes that do not answer")
	cmd.RunE = withClient(func(cmd *cobra.Command, c *api.Client, lost []string) error {
		run := c.PlanRecovery
		if *yes {
			run = func(ctx context.Context) (api.Recovery, error) { return c.Recover(ctx, lost...) }
		}
		r, err := run(cmd.Context())
		if err != nil {
			return err
		}
		if _, err := fmt.Fprint(stdout{}, recoveryText(r)); err != nil {
			return err
		}
		if !*yes {
			command := "p2pmr cluster recover --yes"
			if len(r.LostNodes) > 0 {
				command += " " + shortIDs(r.LostNodes)
			}
			return fmt.Errorf("nothing was changed; start the lost nodes if you can, or give them up with `%s`", command)
		}
		fmt.Fprint(os.Stderr, `the cluster serves again; next:
  give clients the new ticket, which is in each node's data folder (for a local cluster, run `+"`p2pmr cluster up`"+`)
  look for missing blocks with `+"`p2pmr cluster fsck`"+`
  let disk space be freed again with `+"`p2pmr cluster set --keep-blocks=false`\n")
		return nil
	})
	return cmd
}

func recoveryText(r api.Recovery) string {
	var ranges []string
	for _, keys := range r.LostRanges {
		ranges = append(ranges, fmt.Sprintf("%s-%x", cmp.Or(fmt.Sprintf("%x", keys.Start), "00"), keys.End))
	}
	text := fmt.Sprintf("surviving nodes: %s\nlost nodes: %s\nlost ranges of metadata: %s\n",
		shortIDs(r.Survivors), shortIDs(r.LostNodes), cmp.Or(strings.Join(ranges, " "), "none"))
	if r.Orphans > 0 {
		text += fmt.Sprintf("orphans: %d, in %s\n", r.Orphans, r.OrphanFolder)
	}
	return text
}

func shortIDs(ids []string) string {
	var short []string
	for _, id := range ids {
		short = append(short, ring.Short(id))
	}
	return cmp.Or(strings.Join(short, " "), "none")
}
