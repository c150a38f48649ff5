package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/p2pmr/p2pmr/blocks/archive"
	"github.com/p2pmr/p2pmr/coordinator/jobpb"
	"github.com/p2pmr/p2pmr/coordinator/task"
	"github.com/p2pmr/p2pmr/coordinator/worker"
	"github.com/p2pmr/p2pmr/shuffle/exchange"
)

// Machine is all that a host takes from the operating system: scratch files and worker processes.
type Machine interface {
	exchange.Disk
	// Prepare makes a job's folder with its side files, and Remove undoes all that the job has done here.
	Prepare(ctx context.Context, folder worker.Folder, spec *jobpb.Spec) error
	Remove(folder worker.Folder, spec *jobpb.Spec) error

	// Order makes an attempt's scratch folder, and Tidy removes all that it leaves but a finished run.
	Order(folder worker.Folder, spec *jobpb.Spec, a *jobpb.Assignment) (*jobpb.Order, error)
	Tidy(order *jobpb.Order, report *jobpb.Report)
	// Run carries out an order whose runs have been fetched. Idle workers may keep up to spare bytes of memory.
	Run(ctx context.Context, folder worker.Folder, order *jobpb.Order, spare int64, files task.Files, onBeat func(*jobpb.Beat)) *jobpb.Report
	// SideOutputs names the files that an attempt has left for the job's output, and OpenSideOutput opens one.
	SideOutputs(order *jobpb.Order) ([]string, error)
	OpenSideOutput(order *jobpb.Order, name string) (io.ReadCloser, error)

	// Expire ends the workers that have been idle since before a time.
	Expire(before time.Time)
	// Close ends all workers, and empties the scratch folder.
	Close() error
}

// system is the Machine of a real node.
type system struct {
	exchange.LocalDisk
	worker.Pool
	jobs       string // the folder of their folders
	cache      cache
	executable string
}

func newSystem(c Config) (*system, error) {
	s := &system{jobs: c.jobsDir(), cache: cache{dir: filepath.Join(c.Scratch, "cache"), files: c.Files}, executable: c.Executable}
	s.MaxIdle, s.User, s.Rooms = int(c.Offer.MilliCPUs/1000+1), c.TaskUser, worker.RoomsBeside(c.Offer)
	if err := errors.Join(s.clear(), os.MkdirAll(s.cache.dir, 0o700), os.MkdirAll(s.jobs, 0o700), s.User.Admit(s.jobs)); err != nil {
		return nil, fmt.Errorf("scratch folder %s cannot be used: %w; give --scratch another", c.Scratch, err)
	}
	return s, nil
}

func (s *system) clear() error {
	return errors.Join(worker.RemoveAll(s.jobs), os.RemoveAll(s.cache.dir))
}

func (s *system) Close() error {
	s.Pool.Close()
	return s.clear()
}

func (s *system) Prepare(ctx context.Context, folder worker.Folder, spec *jobpb.Spec) error {
	if err := s.User.CheckFiles(spec); err != nil {
		return err
	}
	if err := os.MkdirAll(folder.Files(), 0o700); err != nil {
		return err
	}
	for _, file := range spec.Files {
		if worker.ForOtherPlatform(spec, file.Name) {
			continue
		}
		err := s.cache.copy(ctx, file, folder.Home(file))
		if err == nil && file.Archive {
			err = archive.Unpack(ctx, filepath.Join(folder.Home(file), file.Name), filepath.Join(folder.Files(), file.Name), archive.DefaultLimits)
		}
		if err != nil {
			return fmt.Errorf("fetch the job's file %s: %w", file.Name, err)
		}
	}
	return nil
}

func (s *system) Remove(folder worker.Folder, spec *jobpb.Spec) error {
	if program := folder.Program(spec, ""); program != "" {
		s.Retire(program)
	}
	return worker.RemoveAll(string(folder))
}

func (*system) Order(folder worker.Folder, spec *jobpb.Spec, a *jobpb.Assignment) (*jobpb.Order, error) {
	return folder.Order(spec, a)
}

func (*system) Tidy(order *jobpb.Order, report *jobpb.Report) { worker.Tidy(order, report) }

func (s *system) Run(ctx context.Context, folder worker.Folder, order *jobpb.Order, spare int64, files task.Files, onBeat func(*jobpb.Beat)) *jobpb.Report {
	if report := worker.Gather(ctx, order); report != nil {
		return report
	}
	program := folder.Program(order.Spec, s.executable)
	s.Shed(spare, program)
	return s.Pool.Run(ctx, program, order, files, onBeat)
}

func (*system) SideOutputs(order *jobpb.Order) ([]string, error) { return task.ListSideOutputs(order) }

func (s *system) OpenSideOutput(order *jobpb.Order, name string) (io.ReadCloser, error) {
	return s.User.OpenLeft(order, filepath.Join(task.SideOutputs(""), name))
}
