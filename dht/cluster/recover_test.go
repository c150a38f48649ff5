package cluster_test

import (
	"context"
	"strings"
	"testing"

	"github.com/p2pmr/p2pmr/dht/cluster/clustertest"
)

func TestARecoverySparesANodeThatWasDownForAMoment(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, 2, nil)
	client := c.Client()
	c.Stop(1)
	plan, err := client.PlanRecovery(t.Context())
	must(t, err)
	c.Restart(1)
	c.Settle()
	eventually(t, "the client reaches the node again", func() bool { return status(t, client).Serving })
	_, err = client.Recover(t.Context(), plan, func(context.Context) error { return nil })
	if err == nil || !strings.Contains(err.Error(), "answers again") {
		t.Fatalf("the recovery gave %v", err)
	}
	if s := status(t, client); len(s.Nodes) != 2 || s.Recovering {
		t.Errorf("the status is %+v", s)
	}
	count(t, client, 1)
}
