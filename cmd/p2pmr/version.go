package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/p2pmr/p2pmr/node"
)

func versionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "version", Short: "Print the version of this program, and the formats and protocols that it speaks", Args: noArgs,
		Example: "  p2pmr version\n  p2pmr version --json",
	}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(*cobra.Command, []string) error {
		b := node.ThisBuild()
		if *asJSON {
			return printJSON(b)
		}
		_, err := fmt.Fprintf(stdout{}, `p2pmr %s (commit %.12s, %s, %s)
data folder:      %d
metadata log:     %d
block placement:  %d
peer protocol:    %s
worker protocols: %d to %d
`, b.Version, b.Commit, b.Go, b.Platform, b.DataFolder, b.MetadataLog, b.BlockPlacement, b.PeerProtocol, b.OldestWorkerProtocol, b.WorkerProtocol)
		return err
	}
	return cmd
}
