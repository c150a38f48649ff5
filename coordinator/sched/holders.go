package sched

import "slices"

// Holders returns the nodes that hold the input of any task, done or not.
func (j *Job) Holders() (nodes []string) {
	for _, s := range j.stages {
		for i := range s.tasks {
			nodes = append(nodes, s.tasks[i].near...)
		}
	}
	slices.Sort(nodes)
	return slices.Compact(nodes)
}
