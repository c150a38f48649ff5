package lead

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/p2pmr/p2pmr/coordinator/jobpb"
	"github.com/p2pmr/p2pmr/dht/ring"
)

// snagShown outlasts the pause between two tries of a fetch, so one that keeps failing stays in view.
const snagShown = 10 * time.Second

// snag is the last attempt that could not get its runs. Its error names both nodes.
type snag struct {
	attempt *jobpb.AttemptID
	why     string
	until   time.Time
}

func (s *snag) note(r *jobpb.Report, now time.Time) {
	switch {
	case len(r.LostRuns) > 0:
		*s = snag{r.Id, r.Error, now.Add(snagShown)}
	case r.Outcome == jobpb.Outcome_OUTCOME_DONE && r.Id.Stage == s.attempt.GetStage() && r.Id.Task == s.attempt.GetTask():
		*s = snag{}
	}
}

// unreached is a clause that names the nodes whose links are broken, or "".
func (c *Coordinator) unreached() string {
	if len(c.links.broken) == 0 {
		return ""
	}
	return fmt.Sprintf("; its coordinator, node %s, does not reach %s", ring.Short(c.Cluster.Self()), someNames(slices.Sorted(maps.Keys(c.links.broken))))
}

// someNames lists the first few of some nodes.
func someNames(nodes []string) string {
	var names []string
	for _, node := range nodes[:min(len(nodes), 5)] {
		names = append(names, ring.Short(node))
	}
	return strings.Join(names, ", ")
}
