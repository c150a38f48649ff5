package reserve

import "time"

const (
	// brim is less free space than a node ever leaves, so only another program brings a disk to it.
	brim = 4 << 20
	// calmTime is how long that program must have left the disk alone to count as gone.
	calmTime = 2 * time.Second
	// A program that is filling the disk shows within glance, and is waited for up to glances times.
	glance, glances = 10 * time.Millisecond, 100
)

// measure returns the free space. If that is less than need it first waits for it to stop falling,
// since whatever is taking it would take the reserve too.
func (r *Reserve) measure(need int64) (int64, error) {
	free, err := Free(r.dir)
	for n := 0; err == nil && free < need && r.held > 0 && n < glances; n++ {
		before := free
		time.Sleep(glance)
		if free, err = Free(r.dir); free >= before {
			break
		}
	}
	if err == nil && free < brim {
		r.filled.Store(new(time.Now()))
	}
	return free, err
}

// AwaitCalm is for work that cannot survive a full disk. If another program has just filled the disk,
// it waits to see whether that does so again, and then returns ErrFull.
func (r *Reserve) AwaitCalm() error {
	for last := r.filled.Load(); last != nil && time.Since(*last) < calmTime; time.Sleep(glance) {
		if free, err := Free(r.dir); err != nil {
			return err
		} else if free < brim {
			r.filled.Store(new(time.Now()))
			return ErrFull
		}
	}
	return nil
}
