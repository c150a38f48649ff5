package api

import (
	"github.com/p2pmr/p2pmr/blocks/format"
	"github.com/p2pmr/p2pmr/coordinator/jobpb"
	"github.com/p2pmr/p2pmr/coordinator/plan"
)

// InputFormat says how files are cut into records, as in InputFormat{Kind: "csv", Header: true}.
type InputFormat = format.Input

// OutputFormat says how records are written, as in OutputFormat{Kind: "seq"}.
type OutputFormat = format.Output

// HadoopSplits has input shared out as Hadoop does it: no task reads two files, a file's last
// split may be a tenth larger than the others, and the largest splits come first.
type HadoopSplits struct {
	// Maps is the number of tasks to aim at. 0 leaves splitting to p2pmr.
	Maps int
	// MinSize is the least size of a split.
	MinSize int64
}

func (j *Job) addFormats(spec *jobpb.Spec) {
	spec.InputFormat, spec.OutputFormat, spec.Compress, spec.LazyOutput = j.InputFormat.String(), j.OutputFormat.String(), j.Compress, j.LazyOutput
	spec.HadoopMaps, spec.MinSplitSize = int64(j.HadoopSplits.Maps), j.HadoopSplits.MinSize
}

func (j *Job) checkFormats() error {
	spec := &jobpb.Spec{}
	j.addFormats(spec)
	in, err := format.ParseInput(spec.InputFormat)
	if err != nil {
		return Usagef("--input-format: %v", err)
	}
	out, _, err := plan.OutputFormat(spec)
	asked, written := j.InputFormat, j.OutputFormat
	asked.Kind, written.Kind = in.Kind, out.Kind
	switch {
	case err != nil:
		return Usagef("%v", err)
	case asked != in || written != out:
		return Usagef("the job sets an option that its format, %s in and %s out, does not have; leave it out", in.Kind, out.Kind)
	case out.Kind == format.Seq && j.Output == "":
		return Usagef("SequenceFiles cannot be joined on stdout; name a folder with --output")
	}
	return nil
}
