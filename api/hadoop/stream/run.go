package stream

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/api/hadoop/tool"
	"github.com/p2pmr/p2pmr/coordinator/record"
)

// progressEvery is the least time between two lines of progress.
const progressEvery = time.Second

// jobLog prints the lines that tools such as mrjob read.
type jobLog struct {
	tool.Env
	id      string
	started bool
	shown   string
	shownAt time.Time
}

func (l *jobLog) infof(format string, args ...any) { l.Logf("INFO", "mapreduce.Job", format, args...) }

func (l *jobLog) start() {
	if l.started {
		return
	}
	l.started = true
	l.Logf("INFO", "impl.YarnClientImpl", "Submitted application application%s", strings.TrimPrefix(l.id, "job"))
	l.infof("Running job: %s", l.id)
	l.infof("Job %s running in uber mode : false", l.id)
	l.show([2]int{})
}

func (l *jobLog) show(percent [2]int) {
	if line := fmt.Sprintf(" map %d%% reduce %d%%", percent[0], percent[1]); line != l.shown {
		l.shown, l.shownAt = line, time.Now()
		l.infof("%s", line)
	}
}

func (l *jobLog) progress(p api.Progress) {
	if l.start(); time.Since(l.shownAt) < progressEvery {
		return
	}
	var percent [2]int
	for i, stage := range p.Stages[:min(2, len(p.Stages))] {
		percent[i] = int(100 * stage.Fraction)
	}
	l.show(percent)
}

// failedTask finds the task in the error of an embedded job.
var failedTask = regexp.MustCompile(`^(map|reduce) task (\d{1,9}) failed`)

func (l *jobLog) attemptFailed(stage string, task, attempt int, why string) {
	kind := "r"
	if strings.HasPrefix(stage, "map") {
		kind = "m"
	}
	l.infof("Task Id : attempt%s_%s_%06d_%d, Status : FAILED\nError: %s", strings.TrimPrefix(l.id, "job"), kind, task, attempt, tool.Plain(why))
}

// finish logs how a job has ended. state is FAILED or KILLED if err is not nil.
func (l *jobLog) finish(p api.Progress, output place, state string, err error) error {
	l.start()
	if err != nil {
		l.infof("Job %s failed with state %s due to: %s", l.id, state, tool.Plain(err.Error()))
		l.infof("%s", tool.Counters(p))
		return refusal("Job not successful!")
	}
	l.show([2]int{100, 100 * min(1, max(0, len(p.Stages)-1))})
	l.infof("Job %s completed successfully", l.id)
	l.infof("%s", tool.Counters(p))
	l.Logf("INFO", logger, "Output directory: %s", output)
	return nil
}

func (r *request) run(ctx context.Context) error {
	if r.embedded() {
		return r.runHere(ctx)
	}
	return r.runOnCluster(ctx)
}

// launchError tells a job that makes no sense from one that could not be started.
func launchError(err error) error {
	if _, usage := errors.AsType[*api.UsageError](err); usage {
		return err
	}
	return notLaunched{err}
}

func (r *request) runHere(ctx context.Context) error {
	if r.options.has("background") {
		r.warnf("-background needs a cluster, so this command waits for the job")
	}
	log := &jobLog{Env: r.Env, id: api.HadoopJobID(record.NewID(time.Now()).String())}
	r.job.Scripts.Hadoop.JobId = log.id
	result, err := api.Run(ctx, r.job, api.RunOptions{Stderr: r.Stderr, Scratch: r.Scratch, Executable: r.Executable, OnProgress: log.progress})
	if err == nil || ctx.Err() != nil {
		return log.finish(result, r.output, "KILLED", err)
	}
	if _, usage := errors.AsType[*api.UsageError](err); usage {
		return err
	}
	if task := failedTask.FindStringSubmatch(err.Error()); task != nil {
		var number int
		_, _ = fmt.Sscan(task[2], &number) // it is digits
		log.start()
		log.attemptFailed(task[1], number, 0, err.Error())
	}
	return log.finish(result, r.output, "FAILED", err)
}

func (r *request) runOnCluster(ctx context.Context) error {
	client, err := r.cluster(ctx)
	if err != nil {
		return err
	}
	handle, err := client.Submit(ctx, r.job, api.SubmitOptions{Notes: r.Stderr, Scratch: r.Scratch})
	if err != nil {
		return launchError(err)
	}
	log := &jobLog{Env: r.Env, id: api.HadoopJobID(handle.ID())}
	log.start()
	log.infof("To track the job: p2pmr job status %s", handle.ID())
	if r.options.has("background") && r.output.local {
		r.warnf("-background cannot deliver a local output, so this command waits for the job")
	} else if r.options.has("background") {
		r.Logf("INFO", logger, "Job is running in background.")
		r.Logf("INFO", logger, "Output directory: %s", r.output)
		return nil
	}
	waiting := ""
	status, err := handle.Wait(ctx, func(s api.JobStatus) {
		if log.progress(s.Progress); s.Waiting != waiting && s.Waiting != "" {
			log.infof("The job waits: %s", s.Waiting)
		}
		waiting = s.Waiting
	})
	if _, ended := errors.AsType[*api.JobError](err); err != nil && !ended {
		return fmt.Errorf("%w; the job goes on, and `mapred job -kill %s` ends it", err, log.id)
	}
	if status.State == api.Failed {
		log.failedAttempts(ctx, handle)
	}
	if err == nil && status.Unfetched {
		if err := handle.Fetch(ctx, ""); err != nil {
			return err
		}
	}
	return log.finish(status.Progress, r.output, strings.ToUpper(string(status.State)), err)
}

// failedAttempts logs the first of a job's attempts that failed.
func (l *jobLog) failedAttempts(ctx context.Context, handle *api.JobHandle) {
	left := 20
	for attempt, err := range handle.Logs(ctx, false) {
		if err != nil || left == 0 {
			return // the job's own error follows
		}
		if attempt.Error != "" {
			left--
			l.attemptFailed(attempt.Stage, attempt.Task, attempt.Attempt-1, attempt.Error)
		}
	}
}
