package work

import (
	"fmt"
	"time"

	"github.com/p2pmr/p2pmr/blocks/client"
	"github.com/p2pmr/p2pmr/coordinator"
	"github.com/p2pmr/p2pmr/coordinator/host"
	"github.com/p2pmr/p2pmr/coordinator/record"
	"github.com/p2pmr/p2pmr/coordinator/worker"
	"github.com/p2pmr/p2pmr/dht"
	"github.com/p2pmr/p2pmr/tests/sim/world"
)

// Jobs is the job services of one cluster, and the models of the jobs that it has been given.
type Jobs struct {
	w        *world.World
	byID     map[string]*Job
	machines []*machine
}

// New returns Jobs with no nodes.
func New(w *world.World) *Jobs { return &Jobs{w: w, byID: map[string]*Job{}} }

// Name gives a job its ID, unless it has one.
func (js *Jobs) Name(job *Job) {
	if job.ID == (record.ID{}) {
		job.ID = record.NewID(time.Now())
		js.byID[job.ID.String()] = job
	}
}

// Attach registers the job service in a node's process. Start it once the node serves.
func (js *Jobs) Attach(p *world.Process, member dht.Member, files *client.Client, offer worker.Resources) *coordinator.Service {
	m := &machine{disk: disk{}, jobs: js, process: p, offer: offer, ending: map[string]*Attempt{}}
	js.machines = append(js.machines, m)
	service, err := coordinator.New(p, host.Config{Cluster: member, Files: files, Scratch: "scratch", Offer: offer, Machine: m, Log: p.Log()})
	js.w.Check(err, "make the job service")
	return service
}

// NoScratch returns an error if a live node has scratch files or a running task.
func (js *Jobs) NoScratch() error {
	for _, m := range js.machines {
		for name := range m.disk {
			if m.process.Alive() {
				return fmt.Errorf("%s still has %s", m.process.Machine.Name, name)
			}
		}
	}
	return nil
}

// LoseRuns removes a job's runs from a process's scratch without a word to it, as a disk's fault would.
func (js *Jobs) LoseRuns(p *world.Process, job *Job) {
	for _, m := range js.machines {
		if m.process == p {
			js.w.Fault("lost runs", "%s", p.Machine.Name)
			clear(m.disk["scratch/jobs/"+job.ID.String()])
		}
	}
}
