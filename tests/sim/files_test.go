package sim

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/dht/peer"
	"github.com/p2pmr/p2pmr/tests/sim/files"
	"github.com/p2pmr/p2pmr/tests/sim/world"
)

func loadFiles(r *files.Rig) (stop func()) {
	return r.Load([]*files.User{r.Client("first"), r.Anywhere("second"), r.Anywhere("third")}, "/a", "/b", "/c", "/d")
}

func TestFilesUnderAllFaults(t *testing.T) {
	world.Run(t, "F1 F3 F6", func(w *world.World) {
		r := filesOnNodes(w, 3+w.Rand.IntN(3))
		stop := loadFiles(r)
		heal := w.Nemesis(r.Machines, world.Pick(w, 2*time.Second, 5*time.Second, 12*time.Second))
		time.Sleep(w.Between(20*time.Second, 50*time.Second))
		heal()
		stop()
		r.Finish()
	})
}

func TestFilesOutliveALossOfAllPower(t *testing.T) {
	world.Run(t, "F10", func(w *world.World) {
		r := filesOnNodes(w, world.Pick(w, 3, 5))
		stop := loadFiles(r)
		time.Sleep(w.Between(2*time.Second, 8*time.Second))
		struck := make(chan struct{})
		w.At(world.Pick(w, "sync.", "block.", "write."), 1+w.Rand.IntN(20), func(*world.Machine) {
			for _, m := range w.Machines {
				m.PowerCut()
			}
			close(struck)
		})
		<-struck

		// The minority that the ticket names first stays down.
		contacts := r.Ticket().Contacts[:len(r.Machines)/2]
		for _, i := range w.Rand.Perm(len(r.Machines)) {
			if m := r.Machines[i]; !slices.ContainsFunc(contacts, func(c peer.Contact) bool { return c.ID == r.ID(m) }) {
				time.Sleep(w.Between(0, 4*time.Second))
				m.Restart()
			}
		}
		w.Eventually(10*time.Second, "the majority stores and reads a file", func() error {
			return errors.Join(r.Judge.Put("/after", files.Blocks(1, 0), true), r.Judge.Read("/after", 0))
		})
		time.Sleep(w.Between(0, 5*time.Second))
		stop()
		r.Finish()
	})
}
