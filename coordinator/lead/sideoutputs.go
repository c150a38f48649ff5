package lead

import (
	"path"

	"github.com/p2pmr/p2pmr/blocks/namespace"
	"github.com/p2pmr/p2pmr/coordinator/jobpb"
	"github.com/p2pmr/p2pmr/coordinator/plan"
	"github.com/p2pmr/p2pmr/dht/kv"
)

// sideOutputs is what a winning attempt changes in the output, apart from its part.
type sideOutputs struct {
	stale []string
	files []*jobpb.File
}

// takeSideOutputs leaves only their names in a report, from which a successor learns the claims.
func takeSideOutputs(r *jobpb.Report) (files []*jobpb.File) {
	files, r.SideOutputs = r.SideOutputs, nil
	for _, file := range files {
		r.SideOutputs = append(r.SideOutputs, &jobpb.File{Path: file.Path})
	}
	return files
}

// claim notes the side outputs of a report that counts, and returns those that they replace.
func (c *Coordinator) claim(r *jobpb.Report) (stale []string, err error) {
	if r.Outcome != jobpb.Outcome_OUTCOME_DONE {
		return nil, nil
	}
	var names []string
	for _, file := range r.SideOutputs {
		names = append(names, file.Path)
	}
	// A lazy part is claimed too, since a later winner may leave none to replace it.
	if c.spec.LazyOutput && !r.NoPart && c.plan.Stages[r.Id.Stage].Shuffle == jobpb.Shuffle_SHUFFLE_NONE {
		stage := c.plan.Stages[r.Id.Stage]
		names = append(names, path.Join(stage.Output, plan.PartName(stage, r.Id.Task)))
	}
	return c.journal.claims.Claim(r.Id, names)
}

// weight is what they count for in the size of a batch.
func (s sideOutputs) weight() int {
	weight := (len(s.stale) + len(s.files)) * batchBytes / batchEntries
	for _, file := range s.files {
		weight += len(file.Ref)
	}
	return weight
}

func (s sideOutputs) write(tx *kv.Txn, draft namespace.ID) error {
	for _, name := range s.stale {
		if err := namespace.Detach(tx, draft, name); err != nil {
			return err
		}
	}
	for _, file := range s.files {
		folder, name := path.Split(file.Path)
		if err := namespace.AttachIn(tx, draft, folder, name, file.Ref); err != nil {
			return err
		}
	}
	return nil
}
