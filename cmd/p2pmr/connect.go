package main

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/api/home"
	"github.com/p2pmr/p2pmr/node/localcluster"
	"github.com/p2pmr/p2pmr/node/settings"
)

// addCommonFlags declares the flags that every command takes.
func addCommonFlags(root *cobra.Command) {
	settings.AddFlags(root.PersistentFlags(), settings.Cluster, settings.Via)
	root.PersistentFlags().String(settings.Config, "", "YAML `FILE` of settings (default: ~/.config/p2pmr/config.yaml)")
}

// withClient makes a RunE of a function that needs the cluster.
func withClient(run func(cmd *cobra.Command, c *api.Client, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		c, err := connect(cmd)
		if err != nil {
			return err
		}
		defer c.Close()
		return c.Explain(run(cmd, c, args))
	}
}

// connect reaches the cluster that the settings name.
func connect(cmd *cobra.Command) (*api.Client, error) {
	s, err := settings.Load(cmd.Flags(), settings.Cluster, settings.Dir, settings.Via)
	if err != nil {
		return nil, err
	}
	cluster := cmp.Or(s.Cluster, s.Dir)
	if cmd.Flags().Changed(settings.Dir) {
		cluster = s.Dir
	}
	c, err := api.ConnectVia(cmd.Context(), cluster, s.Via)
	if dir := cmp.Or(cluster, home.Data()); errors.Is(err, api.ErrUnreachable) && cmd.Context().Err() == nil && s.Via == "" && localcluster.Exists(dir) {
		return nil, fmt.Errorf("%w; start its nodes with `p2pmr cluster up --dir %s`", api.ErrUnreachable, dir)
	}
	return c, err
}

// scratchDir returns the scratch setting, which is "" for the default.
func scratchDir(cmd *cobra.Command) (string, error) {
	s, err := settings.Load(cmd.Flags(), settings.Scratch)
	if err != nil {
		return "", err
	}
	return s.Scratch, nil
}

var ticketText = regexp.MustCompile(`p2pmr\d+_[a-z2-7]{20,}`)

// hideTickets is for an error that quotes a word of the command line, where a ticket may have gone astray.
func hideTickets(message string) string { return ticketText.ReplaceAllString(message, "TICKET") }
