package optimize

import (
	"cmp"
	"errors"
	"slices"
	"sync"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/storage"
	"github.com/p2pmr/p2pmr/api/query/vec"
	"github.com/p2pmr/p2pmr/blocks/format"
	"github.com/p2pmr/p2pmr/blocks/fsys"
)

const (
	// sampleRows is how many rows of a table are looked at, and samplePlaces at how many places.
	sampleRows   = 4096
	samplePlaces = 4
	// sampleBytes is the most that is read at one place of a text file.
	sampleBytes = 256 << 10
	// maxSampled is the most scans that are sampled. The largest are.
	maxSampled = 32
	// fewHits is the least sampled rows that say how common something is.
	fewHits = 4
)

// table is what is known of a scan.
type table struct {
	bytes, rows float64
	// passing is the share of rows that pass its filter, or 0 if no sample has told.
	passing float64
	// distinct and width are by field.
	distinct, width map[int]float64
}

// guessTable goes by the sizes of files alone.
func guessTable(scan *plan.Scan, listed []Listed) *table {
	t := &table{distinct: map[int]float64{}, width: map[int]float64{}}
	for _, l := range listed {
		for _, file := range l.Files {
			t.bytes += float64(file.Size)
		}
	}
	const fieldBytes = 6
	t.rows = t.bytes / float64(fieldBytes*max(len(scan.Table.Columns), 1))
	return t
}

// survey looks into the tables below joins, for only there do the numbers change the plan.
func (o *optimizer) survey() {
	var joins []plan.Node
	for node := range plan.All(o.Roots...) {
		if is[*plan.Join](node) {
			joins = append(joins, node)
		}
	}
	var scans []*plan.Scan
	seen := map[plan.Node]bool{}
	for _, join := range joins {
		if seen[join] {
			continue
		}
		for node := range plan.All(join) {
			if scan, ok := node.(*plan.Scan); ok && !seen[node] && o.tables[scan].bytes > 0 {
				scans = append(scans, scan)
			}
			seen[node] = true
		}
	}
	slices.SortStableFunc(scans, func(a, b *plan.Scan) int { return cmp.Compare(o.tables[b].bytes, o.tables[a].bytes) })
	var deferring sync.Mutex
	inParallel(min(len(scans), maxSampled), func(i int) {
		env := *o.Env
		env.Warn = func(string, int64, string) {}
		env.Defer = func(cleanup func() error) {
			deferring.Lock()
			defer deferring.Unlock()
			o.Env.Defer(cleanup)
		}
		// What cannot be read keeps its guesses, and is left for the scan to report.
		_ = o.surveyScan(scans[i], &env)
	})
}

func (o *optimizer) surveyScan(scan *plan.Scan, env *expr.Env) error {
	t := o.tables[scan]
	var files []Listed
	var largest Listed
	most := 0.0
	for _, l := range o.files[scan] {
		if bytes := guessTable(scan, []Listed{l}).bytes; bytes > most {
			largest, most = l, bytes
		}
		for i, file := range l.Files {
			if file.Size > 0 && !scan.Table.FormatOf(l.Part).Foreign() {
				files = append(files, Listed{l.Part, l.Files[i : i+1]})
			}
		}
	}
	rows, err := storage.Survey(env.Context, o.Options.Files, scan.Table, largest.Part, largest.Files)
	if err != nil {
		return err
	}
	if t.rows = rows * t.bytes / most; len(files) == 0 {
		return nil
	}
	s, err := newSample(scan, env)
	if err != nil {
		return err
	}
	if err := s.read(o.Options.Files, files, t.bytes); err != nil {
		return err
	}
	s.conclude(t)
	return nil
}

// sample is some rows of a scan, as they were before its filter.
type sample struct {
	scan    *plan.Scan
	env     *expr.Env
	tests   []*expr.Evaluator
	tallies []tally
	// hits counts the rows that pass each conjunct of the filter, and passed those that pass all.
	hits         []float64
	rows, passed float64
}

func newSample(scan *plan.Scan, env *expr.Env) (*sample, error) {
	s := &sample{scan: scan, env: env, tallies: make([]tally, len(scan.Out))}
	for _, cond := range expr.Conjuncts(scan.Filter) {
		test, err := expr.Compile(cond, plan.Layout(scan.Out), env)
		if err != nil {
			return nil, err
		}
		s.tests, s.hits = append(s.tests, test), append(s.hits, 0)
	}
	return s, nil
}

var errEnough = errors.New("the sample is large enough")

// read takes rows from places that are evenly spread over files, of which each has one.
func (s *sample) read(fs fsys.FS, files []Listed, bytes float64) error {
	places := samplePlaces
	if s.scan.Table.Format.Serde == storage.Parquet || bytes < sampleBytes*samplePlaces && len(files) == 1 {
		places = 1 // Parquet decodes whole pages, which is dear
	} else if bytes < sampleBytes*samplePlaces {
		places = min(places, len(files))
	}
	for i := range places {
		l := files[i*len(files)/places]
		info := l.Files[0]
		span := format.Range{Path: info.Path, Size: info.Size, End: info.Size}
		if s.scan.Table.FormatOf(l.Part).Serde != storage.Parquet {
			span.Start = info.Size / int64(places) * int64(i*len(files)%places)
			if len(files) >= places {
				span.Start = 0
			}
			span.End = min(info.Size, span.Start+sampleBytes*samplePlaces/int64(places))
		}
		if err := s.readRange(fs, l, span, s.rows+float64(sampleRows/places)); err != nil {
			return err
		}
	}
	return nil
}

func (s *sample) readRange(fs fsys.FS, l Listed, span format.Range, enough float64) error {
	reader, err := storage.NewReader(storage.Request{Table: s.scan.Table, Fields: s.scan.Fields}, s.env)
	if err != nil {
		return err
	}
	file, err := fs.Open(s.env.Context, l.Files[0])
	if err != nil {
		return err
	}
	err = reader.Read(file, span, l.Part, func(b *vec.Batch) error {
		if err := s.add(b); err != nil || s.rows < enough {
			return err
		}
		return errEnough
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return errors.Join(err, file.Close())
}

func (s *sample) add(b *vec.Batch) error {
	s.rows += float64(b.Rows)
	passes := make([]int, b.Rows)
	for i, test := range s.tests {
		rows, err := test.Select(b)
		if err != nil {
			return err
		}
		s.hits[i] += float64(len(rows))
		for _, row := range rows {
			passes[row]++
		}
	}
	for _, n := range passes {
		if n == len(s.tests) {
			s.passed++
		}
	}
	for c, v := range b.Columns {
		s.tallies[c].add(v)
	}
	return nil
}

func (s *sample) conclude(t *table) {
	if s.rows == 0 {
		return
	}
	t.rows, t.passing = max(t.rows, s.rows), s.passed/s.rows
	if s.passed < fewHits {
		independent := 1.0
		for _, hits := range s.hits {
			independent *= max(hits, 0.5) / s.rows
		}
		t.passing = min(max(independent, s.passed/s.rows), (s.passed+1)/s.rows)
	}
	for c, field := range s.scan.Fields {
		t.distinct[field], t.width[field] = s.tallies[c].distinct(t.rows/s.rows), s.tallies[c].bytes/s.rows
	}
}
