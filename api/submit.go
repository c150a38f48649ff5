package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/p2pmr/p2pmr/blocks/client"
	"github.com/p2pmr/p2pmr/blocks/fsys"
	"github.com/p2pmr/p2pmr/coordinator/bucket"
	"github.com/p2pmr/p2pmr/coordinator/jobpb"
	"github.com/p2pmr/p2pmr/coordinator/lead"
	"github.com/p2pmr/p2pmr/coordinator/local"
	"github.com/p2pmr/p2pmr/coordinator/plan"
	"github.com/p2pmr/p2pmr/coordinator/record"
	"github.com/p2pmr/p2pmr/coordinator/sched"
	"github.com/p2pmr/p2pmr/coordinator/servicepb"
	"github.com/p2pmr/p2pmr/coordinator/worker"
	"github.com/p2pmr/p2pmr/dht/crash"
	"github.com/p2pmr/p2pmr/dht/ring"
)

const (
	// maxSubmitTries bounds the nodes that are asked to store a job.
	maxSubmitTries = 8
	// submitPatience is how long a node has to itself before the next is asked too.
	submitPatience = 1500 * time.Millisecond
)

// SubmitOptions are the surroundings of a submit. All may be left out.
type SubmitOptions struct {
	// Notes gets remarks, such as which inputs were passed over.
	Notes io.Writer
	// Scratch is where the job's program is built. It defaults to the system's temporary folder.
	Scratch string
	// Stdin is the input named "-".
	Stdin io.Reader
	// OnUpload is told how many bytes of the local inputs have been sent.
	OnUpload func(done, total int64)

	dry bool // the plan is to be shown, with every file
}

// Submit stores a job, whose inputs and output are paths of the cluster unless they start with
// file:, s3:// or hbase://. Once it has returned, the job runs to its end whatever becomes of this process.
func (c *Client) Submit(ctx context.Context, job Job, options SubmitOptions) (handle *JobHandle, err error) {
	earlier, err := c.prepare(ctx, &job, options, func(s *staged, p *jobpb.Plan) (err error) {
		handle, err = c.submit(ctx, &job, s, p, options)
		return err
	})
	return cmp.Or(earlier, handle), err
}

// DryRun returns what Submit would start, and changes nothing.
func (c *Client) DryRun(ctx context.Context, job Job, options SubmitOptions) (result Plan, err error) {
	options.dry = true
	earlier, err := c.prepare(ctx, &job, options, func(s *staged, p *jobpb.Plan) error {
		result = planOf(s.spec, p)
		return nil
	})
	if earlier != nil {
		result = Plan{Name: job.spec().Name, Output: job.Output, Stages: []PlannedStage{}, Attaches: earlier.ID()}
	}
	return result, err
}

// prepare plans a job and calls use, unless an earlier job has its key.
func (c *Client) prepare(ctx context.Context, job *Job, options SubmitOptions, use func(*staged, *jobpb.Plan) error) (earlier *JobHandle, err error) {
	if err := checkClusterJob(job); err != nil {
		return nil, err
	}
	if earlier, err := c.byKey(ctx, job); earlier != nil || err != nil {
		return earlier, err
	}
	if err := c.checkQueue(ctx, job); err != nil {
		return nil, err
	}
	options.Notes = cmp.Or(options.Notes, io.Discard)
	job.nameInputs(ctx, c.files, "/")
	s, err := stage(ctx, job, options.Scratch, c.Platforms(), options.Notes)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, s.close()) }()
	p, err := c.plan(ctx, s, options)
	if err == nil {
		return nil, use(s, p)
	}
	// A rival with the same key may have made the output meanwhile.
	if earlier, _ := c.byKey(ctx, job); earlier != nil {
		return earlier, nil
	}
	return nil, pointToLocal(err, job.Inputs)
}

func (c *Client) submit(ctx context.Context, job *Job, s *staged, p *jobpb.Plan, options SubmitOptions) (*JobHandle, error) {
	files := &jobFiles{client: c, draft: c.files.LazyDraft()}
	defer files.draft.Close() // the cluster abandons it in time, should this fail
	if err := files.uploadInputs(ctx, p, options.OnUpload); err != nil {
		return nil, err
	}
	id := record.NewID(time.Now())
	if rules := s.spec.Scripts.GetHadoop(); rules != nil {
		rules.JobId = HadoopJobID(id.String())
	}
	definition, err := files.store(ctx, s, p)
	if err != nil {
		return nil, fmt.Errorf("store the job's files: %w", err)
	}
	crash.At("submit.after-files")
	submission := &servicepb.Submission{Definition: definition, Status: &servicepb.Status{
		Id: id[:], Name: s.spec.Name, Queue: s.spec.Queue, Priority: s.spec.Priority, Output: s.spec.Output, Submitted: time.Now().UnixMilli(), Progress: sched.New(p, s.spec, 0, nil).Progress(),
		Key: job.Key, Fingerprint: job.fingerprint(), Owner: s.spec.Owner, Submitter: submitter(), Overwrite: job.Overwrite,
	}}
	if len(files.refs) > 0 {
		submission.Files = files.draft.ID[:]
	}
	return c.send(ctx, job, submission)
}

func checkClusterJob(job *Job) error {
	if err := cmp.Or(job.checkObjects(), job.checkTables(), job.check()); err != nil {
		return err
	}
	switch {
	case localPath(job.Output) == "" || job.Output == "-":
		return Usagef("the job has no output; name a folder of the cluster with --output, or a local one as --output file:FOLDER")
	case job.Replicas > client.MaxReplicas:
		return Usagef("--replicas %d is out of range; give at most %d", job.Replicas, client.MaxReplicas)
	case len(job.Key) > maxKey:
		return Usagef("--key has %d bytes; give one of at most %d", len(job.Key), maxKey)
	case fsys.IsObject(job.Output) || fsys.IsTable(job.Output):
		return nil
	case record.Local(job.Output):
		absolute, err := filepath.Abs(localPath(job.Output))
		job.Output = record.LocalPrefix + absolute
		return err
	}
	job.Output = rooted(job.Output)
	return nil
}

func rooted(name string) string { return path.Clean("/" + name) }

func (c *Client) plan(ctx context.Context, s *staged, options SubmitOptions) (*jobpb.Plan, error) {
	if err := cmp.Or(s.checkTableOutput(), c.checkOutput(ctx, s.spec, nil)); err != nil { // before stdin is used up
		return nil, err
	}
	patterns := mapped(s.spec.Inputs, inputPattern)
	here := mapped(slices.DeleteFunc(slices.Clone(patterns), func(p string) bool { return !onThisMachine(p) }), localPath)
	localFiles, err := local.CopyStreams(ctx, here, cmp.Or[io.Reader](options.Stdin, strings.NewReader("")), string(s.folder))
	if err != nil {
		return nil, err
	}
	files := cmp.Or(s.listed, c.allFiles(localFiles))
	sources, err := plan.ListSources(ctx, files, patterns, s.spec.InputNames)
	if err != nil {
		return nil, err
	}
	for _, inputs := range sources {
		if note := inputs.SkippedNote(); note != "" {
			fmt.Fprintln(options.Notes, note)
		}
		if s.spec.Overwrite {
			if err := c.checkOutput(ctx, s.spec, inputs.All()); err != nil {
				return nil, err
			}
		}
		if !options.dry && len(here) == 0 { // an upload changes the pieces of its file
			inputs.Shelf = plan.NewShelf(s.spec, s.folder.Files())
		}
	}
	members := c.cluster.Ring().Members()
	site := plan.Site{BlockSize: client.DefaultBlockSize, Everywhere: func(f fsys.Info) bool { return c.files.Replicas(f) >= len(members) }}
	for _, m := range members {
		site.Slots += lead.Offer(m).Slots(worker.Needs(s.spec))
	}
	site.Notes = options.Notes
	return plan.Make(ctx, files, s.spec, s.shape, sources, site)
}

func (c *Client) checkOutput(ctx context.Context, spec *jobpb.Spec, inputs plan.Listing) error {
	if fsys.IsObject(spec.Output) {
		return bucket.CheckOutput(ctx, spec, inputs)
	}
	if fsys.IsTable(spec.Output) {
		_, err := c.allFiles(nil).Stat(ctx, spec.Output)
		return err
	}
	var beside plan.Listing // those that are where the output is
	if inputs != nil {
		beside = func(yield func(fsys.Info, error) bool) {
			for in, err := range inputs {
				if (err != nil || !fsys.IsObject(in.Path) && !fsys.IsTable(in.Path) && path.IsAbs(in.Path) != record.Local(spec.Output)) && !yield(fsys.Info{Path: localPath(in.Path)}, err) {
					return
				}
			}
		}
	}
	if record.Local(spec.Output) {
		return local.CheckOutput(ctx, localPath(spec.Output), spec.Overwrite, beside)
	}
	return plan.CheckOutput(ctx, c.files, spec.Output, spec.Overwrite, beside, rooted)
}

// send has the first node in the job's order that answers store the job and coordinate it.
func (c *Client) send(ctx context.Context, job *Job, submission *servicepb.Submission) (*JobHandle, error) {
	type answer struct {
		node string
		err  error
	}
	calls, cancel := context.WithCancel(ctx)
	defer cancel()
	id, answers := record.IDOf(submission.Status.Id), make(chan answer, maxSubmitTries)
	var nodes []ring.Member
	for m := range c.cluster.Ring().Order(id[:]) {
		if nodes = append(nodes, m); len(nodes) == maxSubmitTries {
			break
		}
	}
	var last error
	for asked, open := 0, 0; ctx.Err() == nil && (asked < len(nodes) || open > 0); {
		if asked < len(nodes) {
			node := nodes[asked].ID
			asked, open = asked+1, open+1
			go func() {
				_, err := servicepb.NewJobsClient(c.cluster.Conn(node)).Submit(calls, submission)
				answers <- answer{node, err}
			}()
		}
		select {
		case <-time.After(submitPatience):
		case a := <-answers:
			open, last = open-1, a.err
			switch refusal := status.Convert(a.err); {
			case a.err == nil:
				return &JobHandle{client: c, id: id, coordinator: a.node}, nil
			case refusal.Code() == codes.AlreadyExists:
				return c.attachTo(ctx, job, refusal.Message())
			case refusal.Code() == codes.Aborted && asked == 1: // refused, and no other try can have stored it
				return nil, errors.New(refusal.Message())
			case refusal.Code() != codes.Unavailable:
				nodes = nil
			}
		}
	}
	why := cmp.Or(context.Cause(ctx), errors.New(status.Convert(last).Message()))
	return nil, &unsure{fmt.Errorf("job %s may or may not have been submitted (%w); see `p2pmr job status %[1]s`", id, why)}
}

// unsure is an error that counts as ErrUnknown, and says so in its own words.
type unsure struct{ error }

func (u *unsure) Is(target error) bool { return target == ErrUnknown }
func (u *unsure) Unwrap() error        { return u.error }
