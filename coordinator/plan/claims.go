package plan

import (
	"fmt"
	"path"
	"slices"

	"github.com/p2pmr/p2pmr/coordinator/jobpb"
)

// Claims knows which task has put each side file or lazy part in the job's output. Its zero value has none.
type Claims struct {
	files, folders map[string]bool
	byTask         map[[2]int32][]string
}

// Claim gives a winning attempt its names, or refuses one that another task has. It returns the
// names that an earlier winner of the same task had, which must go.
func (c *Claims) Claim(id *jobpb.AttemptID, names []string) (stale []string, err error) {
	task := [2]int32{id.Stage, id.Task}
	if stale = c.byTask[task]; len(stale)+len(names) == 0 {
		return nil, nil
	}
	if c.files == nil {
		c.files, c.folders, c.byTask = map[string]bool{}, map[string]bool{}, map[[2]int32][]string{}
	}
	for _, name := range stale {
		delete(c.files, name)
	}
	c.byTask[task] = slices.Clone(names)
	for _, name := range names {
		taken := c.files[name] || c.folders[name]
		for dir := path.Dir(name); dir != path.Dir(dir); dir = path.Dir(dir) {
			taken, c.folders[dir] = taken || c.files[dir], true
		}
		if c.files[name] = true; taken {
			return nil, fmt.Errorf("two tasks wrote %s in their output folders, and one file would be lost; put the task's number in its name", name)
		}
	}
	return stale, nil
}
