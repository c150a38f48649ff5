package plan

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/p2pmr/p2pmr/blocks/format"
	"github.com/p2pmr/p2pmr/blocks/format/codec"
	"github.com/p2pmr/p2pmr/blocks/fsys"
	"github.com/p2pmr/p2pmr/coordinator/jobpb"
)

const (
	minSplit = 1 << 20
	maxSplit = 256 << 20
	// MaxTasks is the most tasks that a stage may have.
	MaxTasks = 200_000
	// maxPieces bounds the size of an assignment.
	maxPieces = 2000
	// hadoopLocalBlock is the block size that Hadoop gives local files.
	hadoopLocalBlock = 32 << 20

	// openCost and packRatio weigh files in bytes of plain text, to even out packed splits.
	openCost  = 4 << 10
	packRatio = 4

	sampleWindow = 8 << 10
)

func weight(f fsys.Info) int64 {
	if slices.ContainsFunc(codec.All, func(c *codec.Codec) bool { return strings.HasSuffix(f.Path, c.Suffix) }) {
		return openCost + f.Size*packRatio
	}
	return openCost + f.Size
}

// splitter shares out one input.
type splitter struct {
	*planner
	in     *Inputs
	cut    jobpb.Cut
	format format.Input
	// numbers, if set, stands in for the files.
	numbers *jobpb.Numbers
}

func (p *planner) splitter(source *jobpb.Source) (*splitter, error) {
	in, err := format.ParseInput(cmp.Or(source.Format, p.spec.InputFormat))
	return &splitter{p, p.inputs[source.Input], source.Cut, in, source.Numbers}, err
}

// size makes, unless the job says otherwise, as few tasks as fill every slot in even waves. Large
// tasks fold more before the shuffle.
func (s *splitter) size() int64 {
	if maps := s.spec.HadoopMaps; maps > 0 || s.spec.SplitSize > 0 {
		return cmp.Or(s.spec.SplitSize, max(s.spec.MinSplitSize, 1, min(s.in.Bytes/max(maps, 1), cmp.Or(s.site.BlockSize, hadoopLocalBlock))))
	}
	return s.evenSize(s.in.weight, ceilDiv(s.in.count, maxPieces))
}

// evenSize shares total among at least so many tasks.
func (s *splitter) evenSize(total, tasks int64) int64 {
	slots := int64(max(s.site.Slots, 1))
	size := max(ceilDiv(total, slots*max(ceilDiv(total, slots*maxSplit), ceilDiv(tasks, slots), 1)), minSplit)
	if s.site.BlockSize > 0 && size > s.site.BlockSize && s.scattered() {
		size = min(size, s.site.BlockSize)
	}
	return max(size, ceilDiv(total, MaxTasks/4))
}

// scattered reports whether a task that spans blocks might have to fetch some.
func (s *splitter) scattered() bool {
	for f, err := range s.all {
		if err != nil || s.site.Everywhere == nil || !s.site.Everywhere(f) { // split meets the error again
			return true
		}
	}
	return false
}

// all ranges over the files that hold records, which the index of a MapFile does not.
func (s *splitter) all(yield func(fsys.Info, error) bool) {
	last := ""
	for f, err := range s.in.All() {
		dir, name := path.Split(f.Path)
		index := s.cut == jobpb.Cut_CUT_LINES && s.format.Kind == format.Seq && name == "index" && last == dir+"data"
		if last = f.Path; !index && !yield(f, err) {
			return
		}
	}
}

// split cuts large files at multiples of the split size, and packs small ones and tails, all in input order.
func (s *splitter) split() ([]*jobpb.Split, error) {
	if s.numbers != nil {
		return s.splitNumbers(), nil
	}
	size, byLines := s.size(), s.cut == jobpb.Cut_CUT_LINES && s.format.Kind == format.NLine
	p := newPacker(s.in, size)
	p.alone, p.hadoop = byLines || s.spec.HadoopMaps > 0, !byLines && s.spec.HadoopMaps > 0
	var large unsplit
	for f, err := range s.all {
		if err == nil && fsys.IsTable(f.Path) {
			if s.cut != jobpb.Cut_CUT_LINES || cmp.Or(s.format.Kind, format.Text) != format.Text && s.format.Kind != format.KV {
				return nil, fmt.Errorf("%s is a table, which is read as lines; drop --input-format, or give this job files", f.Path)
			}
			p.add(&jobpb.Piece{File: FileOf(f), End: f.Size}, 4*size) // heavy enough for a split of its own
			continue
		}
		whole, layout := f.Size <= size || s.cut == jobpb.Cut_CUT_NEVER || s.cut == jobpb.Cut_CUT_LINES && s.format.Kind == format.Whole, format.Layout{}
		if err == nil && byLines {
			err = s.cutLines(p, f)
		} else if err == nil && !whole && s.cut == jobpb.Cut_CUT_LINES {
			layout, err = s.inspect(f)
		}
		switch {
		case err != nil:
			return nil, err
		case byLines:
		case whole || layout.Unsplittable != "":
			p.add(&jobpb.Piece{File: FileOf(f), End: f.Size}, weight(f))
			if !whole && (f.Size >= largeFile || s.spec.SplitSize > 0) {
				large.add(f, layout.Unsplittable)
			}
		default:
			p.cut(f, size, plain(layout))
		}
	}
	if large.count > 0 && s.site.Notes != nil {
		fmt.Fprintln(s.site.Notes, large.note())
	}
	return p.finish()
}

func plain(layout format.Layout) bool { return layout.Codec == nil && layout.Unsplittable == "" }

// cutLines reads a file to make a split of every so many lines. One that may be passed over is left to a task.
func (s *splitter) cutLines(p *packer, f fsys.Info) error {
	layout, err := s.inspect(f)
	switch {
	case err != nil:
		return err
	case layout.Codec != nil:
		return fmt.Errorf("%s is compressed with %s, so it cannot be shared out by lines; unpack it", f.Path, layout.Codec.Name)
	case layout.Unsplittable != "":
		p.add(&jobpb.Piece{File: FileOf(f), End: f.Size}, 0)
		return nil
	}
	file, err := s.files.Open(s.ctx, f)
	if err != nil {
		return err
	}
	defer file.Close()
	var last *jobpb.Piece
	shared, count := FileOf(f), 0
	reader := format.Reader{OnBad: func(error) error { return nil }} // a task will tell
	return reader.Read(file, format.Range{Path: f.Path, Size: f.Size, End: f.Size}, func(line *format.Record) error {
		if count++; (count-1)%max(s.format.Lines, 1) == 0 {
			next := &jobpb.Piece{File: shared, End: f.Size, Plain: true}
			if last != nil {
				last.End, next.Start = line.Offset, line.Offset
			}
			last = next
			p.add(next, 0)
		}
		return cmp.Or(p.err, s.ctx.Err())
	})
}

func isBad(err error) bool {
	_, bad := errors.AsType[*format.DataError](err)
	return bad
}

// FileOf converts a file's description for a message.
func FileOf(f fsys.Info) *jobpb.File { return &jobpb.File{Path: f.Path, Size: f.Size, Ref: f.Ref} }

// InfoOf undoes FileOf.
func InfoOf(f *jobpb.File) fsys.Info { return fsys.Info{Path: f.Path, Size: f.Size, Ref: f.Ref} }

func ceilDiv(a, b int64) int64 { return (a + b - 1) / b }
