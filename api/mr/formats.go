package mr

import (
	"encoding/json"
	"fmt"

	"github.com/p2pmr/p2pmr/blocks/format"
	"github.com/p2pmr/p2pmr/coordinator/jobpb"
	"github.com/p2pmr/p2pmr/coordinator/task"
)

// As returns the input in a format, written as for --input-format, whatever that flag says.
func (in Input) As(inputFormat string) Input {
	if _, err := format.ParseInput(inputFormat); err != nil {
		failAt(err)
	}
	in.format = inputFormat
	return in
}

// kind is that of the input's format.
func (in Input) kind() format.Kind {
	text := in.format
	if text == "" {
		text = in.job.spec.InputFormat
	}
	f, err := format.ParseInput(text)
	if err != nil {
		failAt(err)
	}
	return f.Kind
}

// Keyed reports whether the input's records are pairs of a key and a value: its format is kv or seq.
func (in Input) Keyed() bool { return in.kind() == format.KV || in.kind() == format.Seq }

// IsCSV reports whether the input's format is csv.
func (in Input) IsCSV() bool { return in.kind() == format.CSV }

// orAs gives the input a format, unless it has one of that kind.
func (in Input) orAs(kind format.Kind, inputFormat string) Input {
	if in.kind() == kind {
		return in
	}
	return in.As(inputFormat)
}

// eachRecord calls fn for each record of a task's input, and counts them.
func eachRecord(t *task.Task, fn func(*format.Record)) {
	records := t.Counter(jobpb.Group, jobpb.InputRecords)
	must(t.Input(func(r *format.Record) error {
		fn(r)
		*records++
		return nil
	}))
}

// Pairs returns the key and the value of each record, as text. In a format without keys, the key is empty.
func Pairs(in Input) Data[[]byte, []byte] {
	return source(in, jobpb.Cut_CUT_LINES, "Pairs", func(t *task.Task, emit func(key, value []byte)) {
		key, value := lender[[]byte](in.job), lender[[]byte](in.job)
		eachRecord(t, func(r *format.Record) { emit(key(r.Key), value(r.Value)) })
	})
}

// Writable is a key or a value of a SequenceFile as it is stored, with its length if it begins with one.
type Writable struct {
	Class string // its name in Java
	Bytes []byte
}

// Writables returns the records of SequenceFiles, of any classes, as they are stored.
func Writables(in Input) Data[Writable, Writable] {
	return source(in.As("seq"), jobpb.Cut_CUT_LINES, "Writables", func(t *task.Task, emit func(key, value Writable)) {
		eachRecord(t, func(r *format.Record) { emit(Writable{r.KeyClass, r.RawKey}, Writable{r.ValueClass, r.RawValue}) })
	})
}

// JSON decodes each line of JSON Lines as encoding/json does, keyed by its offset in its file.
// A line that does not fit V is a bad record.
func JSON[V any](in Input) Data[int64, V] {
	return source(in.As("jsonl"), jobpb.Cut_CUT_LINES, "JSON", func(t *task.Task, emit func(int64, V)) {
		var value, zero V
		eachRecord(t, func(r *format.Record) {
			value = zero
			if err := json.Unmarshal(r.Value, &value); err != nil {
				in.job.Skip(fmt.Errorf("the line does not fit: %w", err))
				return
			}
			emit(r.Offset, value)
		})
	})
}
