package tool

import (
	"context"
	"errors"
	"slices"

	"github.com/p2pmr/p2pmr/api"
)

// Cluster is Connect, or an error if no cluster is configured.
func (e Env) Cluster(ctx context.Context) (*api.Client, error) {
	if e.Connect == nil {
		return nil, errors.New("no cluster is configured; start one with `p2pmr cluster up`, or set P2PMR_CLUSTER")
	}
	return e.Connect(ctx)
}

// IsCluster reports whether a scheme names the cluster's files.
func IsCluster(scheme string) bool {
	return slices.Contains([]string{"hdfs", "webhdfs", "swebhdfs", "viewfs"}, scheme)
}
