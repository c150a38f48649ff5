package jobpb

// Tasks returns how many all stages have together.
func (p *Progress) Tasks() (n int32) {
	for _, s := range p.GetStages() {
		n += s.Tasks
	}
	return n
}
