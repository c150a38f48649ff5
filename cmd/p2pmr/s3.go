package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/blocks/fsys"
	"github.com/p2pmr/p2pmr/blocks/s3"
	"github.com/p2pmr/p2pmr/node/settings"
)

var s3Settings = []string{settings.S3Endpoint, settings.S3Region, settings.S3PathStyle, settings.S3InstanceRole}

// addS3Flags declares the object store's settings on the commands that may reach one.
func addS3Flags(root *cobra.Command) {
	for _, path := range [][]string{{"node"}, {"run"}, {"job", "submit"}, {"fs", "cp"}, {"fs", "sync"}, {"fs", "ls"}, {"fs", "cat"}, {"fs", "rm"}} {
		if cmd, rest, err := root.Find(path); err == nil && len(rest) == 0 {
			settings.AddFlags(cmd.Flags(), s3Settings...)
		}
	}
}

// configureS3 has the settings read when a path first needs them. A node reads them at once, as
// a mistake would otherwise show only in some later job.
func configureS3(cmd *cobra.Command) error {
	load := func() (s3.Config, error) {
		s, err := settings.Load(cmd.Flags(), s3Settings...)
		if err != nil {
			return s3.Config{}, err
		}
		if _, err := s3.ParseEndpoint(s.S3.Endpoint); err != nil && s.S3.Endpoint != "" {
			return s3.Config{}, api.Usagef("%s %v", s.Source(settings.S3Endpoint), err) // not quoted: it may hold a secret
		}
		return s.S3, nil
	}
	if s3.Configure(load); cmd.Name() != "node" {
		return nil
	}
	_, err := load()
	return err
}

// orObjects has a command call run, and need no cluster, if its paths are in an object store.
func orObjects(cmd *cobra.Command, run func(ctx context.Context, objects api.Objects, args []string) error) *cobra.Command {
	inCluster := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !slices.ContainsFunc(args, fsys.IsObject) {
			return inCluster(cmd, args)
		}
		for _, arg := range args {
			if _, err := s3.Clean(arg); err != nil {
				return api.Usagef("%v", err)
			}
		}
		objects, err := api.OpenObjects()
		if err != nil {
			return err
		}
		return advised(cmd.Context(), readAdvice, run(cmd.Context(), objects, args))
	}
	return cmd
}
