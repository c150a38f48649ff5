package admin

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/api/hadoop/tool"
)

// states holds each state's name as a job, as an application, and as an application's final state.
var states = map[api.JobState][3]string{
	api.Queued:    {"PREP", "ACCEPTED", "UNDEFINED"},
	api.Running:   {"RUNNING", "RUNNING", "UNDEFINED"},
	api.Succeeded: {"SUCCEEDED", "FINISHED", "SUCCEEDED"},
	api.Failed:    {"FAILED", "FAILED", "FAILED"},
	api.Killed:    {"KILLED", "KILLED", "KILLED"},
}

var (
	unfinished = []api.JobState{api.Queued, api.Running}
	errNoJob   = errors.New("no such job")
)

func applicationID(j api.JobStatus) string {
	return strings.Replace(api.HadoopJobID(j.ID), "job", "application", 1)
}

// find takes a job's ID as Hadoop's job, as its application, or as our own.
func (c call) find(id string) (api.JobStatus, error) {
	jobs, err := c.Jobs(c.ctx, api.JobFilter{})
	if err != nil {
		return api.JobStatus{}, err
	}
	jobs = slices.DeleteFunc(jobs, func(j api.JobStatus) bool { return id != j.ID && id != api.HadoopJobID(j.ID) && id != applicationID(j) })
	if len(jobs) == 0 {
		return api.JobStatus{}, errNoJob
	} else if len(jobs) > 1 {
		return api.JobStatus{}, fmt.Errorf("%s stands for both %s and %s; give one of those", id, jobs[0].ID, jobs[1].ID)
	}
	return jobs[0], nil
}

// kill reports whether it was this call that ended the job.
func (c call) kill(j api.JobStatus) (bool, error) {
	if !slices.Contains(unfinished, j.State) {
		return false, nil
	}
	handle, err := c.Job(j.ID)
	if err == nil {
		j, err = handle.Kill(c.ctx)
	}
	return j.State == api.Killed, err
}

// completion is how far the first stage has come, and the others.
func completion(j api.JobStatus) (maps, reduces float64) {
	if j.State == api.Succeeded {
		return 1, 1
	}
	for i, stage := range j.Stages {
		if i == 0 {
			maps = stage.Fraction
		} else {
			reduces += stage.Fraction / float64(len(j.Stages)-1)
		}
	}
	return maps, reduces
}

// Job is `mapred job`.
var Job = onCluster("job", exitError, func(c call) error {
	switch line := strings.Join(c.args, " "); {
	case line == "-list":
		return c.listJobs(unfinished)
	case line == "-list all":
		return c.listJobs(nil)
	case len(c.args) != 2 || c.args[0] != "-status" && c.args[0] != "-kill":
		return errors.New("give -list [all], -status JOB or -kill JOB; the rest is done with `p2pmr job`")
	}
	j, err := c.find(c.args[1])
	if errors.Is(err, errNoJob) {
		c.printf("Could not find job %s\n", c.args[1])
		return exit(exitError)
	} else if err != nil {
		return err
	} else if c.args[0] == "-status" {
		c.jobStatus(j)
		return nil
	}
	killed, err := c.kill(j)
	switch {
	case err != nil:
		return err
	case killed:
		c.printf("Killed job %s\n", c.args[1])
		return nil
	case j.State == api.Killed:
		c.printf("The job %s has already been killed.\n", c.args[1])
	case j.State == api.Failed:
		c.printf("Could not mark the job %s as killed, as it has already failed.\n", c.args[1])
	default:
		c.printf("Could not kill the job %s, as it has already succeeded.\n", c.args[1])
	}
	return exit(exitError)
})

func (c call) listJobs(wanted []api.JobState) error {
	const row = "%23s\t%20s\t%10s\t%14v\t%12s\t%12s\t%10s\t%15v\t%15s\t%8s\t%8s\t%10s\t%10s\n"
	jobs, err := c.Jobs(c.ctx, api.JobFilter{States: wanted})
	if err != nil {
		return err
	}
	c.printf("Total jobs:%d\n", len(jobs))
	c.printf(row, "JobId", "JobName", "State", "StartTime", "UserName", "Queue", "Priority", "UsedContainers", "RsvdContainers", "UsedMem", "RsvdMem", "NeededMem", "AM info")
	for _, j := range jobs {
		running := 0
		for _, stage := range j.Stages {
			running += stage.Running
		}
		c.printf(row, api.HadoopJobID(j.ID), fmt.Sprintf("%.20s", j.Name), states[j.State][0], j.Submitted.UnixMilli(), cmp.Or(j.Owner, "N/A"),
			j.Queue, priority(j.Priority), running, "N/A", "N/A", "N/A", "N/A", j.ID)
	}
	return nil
}

func priority(n int) string {
	return []string{"VERY_LOW", "LOW", "NORMAL", "HIGH", "VERY_HIGH"}[min(max(n, -2), 2)+2]
}

func (c call) jobStatus(j api.JobStatus) {
	var tasks [2]int
	for i, stage := range j.Stages {
		tasks[min(i, 1)] += stage.Tasks
	}
	fraction := func(f float64) string {
		text := strings.TrimRight(fmt.Sprintf("%.7f", f), "0")
		if strings.HasSuffix(text, ".") {
			text += "0"
		}
		return text
	}
	maps, reduces := completion(j)
	c.printf("\nJob: %s\nJob File: N/A\nJob Tracking URL : %s\nUber job : false\nNumber of maps: %d\nNumber of reduces: %d\n", api.HadoopJobID(j.ID), j.ID, tasks[0], tasks[1])
	c.printf("map() completion: %s\nreduce() completion: %s\nJob state: %s\nretired: false\nreason for failure: %s\n", fraction(maps), fraction(reduces), states[j.State][0], j.Error)
	c.printf("%s\n", tool.Counters(j.Progress))
}
