package mr

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/p2pmr/p2pmr/api/mr/internal/codec"
	"github.com/p2pmr/p2pmr/blocks/format"
	"github.com/p2pmr/p2pmr/blocks/format/seqfile"
	"github.com/p2pmr/p2pmr/coordinator/task"
)

// Output stands for the folder given to --output, or a folder within it.
type Output struct{ name string }

// Output returns the job's output or, given a name, the folder of that name within it. All of a
// job's outputs appear at once.
func (j *Job) Output(name ...string) Output {
	out := Output{oneName("an output", name)}
	if strings.HasPrefix(out.name, "part-") {
		failAt(fmt.Errorf("output %s could be taken for a part; choose another name", out.name))
	}
	return out
}

var plainName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,99}$`) })

func oneName(of string, names []string) string {
	if len(names) == 0 {
		return ""
	}
	if len(names) > 1 || !plainName().MatchString(names[0]) {
		failAt(fmt.Errorf("%q cannot name %s; give one word of letters and digits, with - and _ after the first", strings.Join(names, " "), of))
	}
	return names[0]
}

// Write makes d an output of the job: a line for each record, with tabs between key, value and
// their fields, and commas between the elements of a slice or array. With --output-format seq,
// a number or a bool is the Writable of its size, None is NullWritable, and all else is Text.
func (d Data[K, V]) Write(to Output) { d.write(to, "Write", writer[K, V]) }

// WriteRaw is Write with nothing between key and value, and nothing after them. With keys and
// values of []byte, string or None, it writes a format of your own, such as a binary one.
func (d Data[K, V]) WriteRaw(to Output) {
	if d.owner().WritesPairs() {
		failAt(errors.New("the job writes its records as they are; drop --output-format"))
	}
	d.write(to, "WriteRaw", rawWriter[K, V])
}

func (d Data[K, V]) write(to Output, verb string, writer func(*Job, branch[K, V]) func(*task.Task)) {
	j := d.owner()
	d.refuseGrouping(verb)
	if slices.ContainsFunc(j.written, func(s *step) bool { return s.output == to.name }) {
		failAt(fmt.Errorf("output %s is written twice; write a Union, or name another output", cmp.Or(to.name, "of the job")))
	}
	for _, b := range d.branches {
		j.written = append(j.written, &step{pass: b.pass, output: to.name, run: writer(j, b)})
	}
}

func writer[K, V any](j *Job, b branch[K, V]) func(*task.Task) {
	keys, values := codecOf[K](), codecOf[V]()
	return func(t *task.Task) {
		out := t.Output()
		if !out.TabbedLines() {
			b.run(j, pairWriter(out, keys, values))
			return
		}
		b.run(j, func(key K, value V) {
			if !keys.Empty {
				out.Line = keys.AppendText(out.Line, key)
			}
			if !values.Empty {
				if !keys.Empty {
					out.Line = append(out.Line, '\t')
				}
				out.Line = values.AppendText(out.Line, value)
			}
			must(out.EndLine())
		})
	}
}

func rawWriter[K, V any](j *Job, b branch[K, V]) func(*task.Task) {
	keys, values := codecOf[K](), codecOf[V]()
	return func(t *task.Task) {
		out := t.Output()
		b.run(j, func(key K, value V) {
			if !keys.Empty {
				out.Line = keys.AppendText(out.Line, key)
			}
			if !values.Empty {
				out.Line = values.AppendText(out.Line, value)
			}
			must(out.EndRecord())
		})
	}
}

// pairWriter writes to an output that keeps keys and values apart.
func pairWriter[K, V any](out *task.Output, keys *codec.Codec[K], values *codec.Codec[V]) func(K, V) {
	out.SetClasses(classOf[K](keys.Empty), classOf[V](values.Empty))
	keyText, valueText := texter(keys), texter(values)
	return func(key K, value V) { must(out.Pair(keyText(key), valueText(value))) }
}

// texter returns what words a T, in borrowed bytes that are nil only if T holds nothing.
func texter[T any](c *codec.Codec[T]) func(T) []byte {
	if c.Empty {
		return func(T) []byte { return nil }
	}
	text := []byte{}
	return func(v T) []byte {
		text = c.AppendText(text[:0], v)
		return text
	}
}

var classes = map[reflect.Kind]seqfile.Class{
	reflect.Bool: seqfile.Bool, reflect.Int8: seqfile.Byte, reflect.Int16: seqfile.Short, reflect.Uint8: seqfile.Short,
	reflect.Int32: seqfile.Int, reflect.Uint16: seqfile.Int, reflect.Int: seqfile.Long, reflect.Int64: seqfile.Long, reflect.Uint32: seqfile.Long,
	reflect.Float32: seqfile.Float, reflect.Float64: seqfile.Double,
}

func classOf[T any](empty bool) seqfile.Class {
	if empty {
		return seqfile.Null
	}
	return cmp.Or(classes[reflect.TypeFor[T]().Kind()], seqfile.Text)
}

// WritesPairs reports whether the job's output keeps keys and values apart, as a SequenceFile does.
func (j *Job) WritesPairs() bool {
	out, _ := format.ParseOutput(j.spec.OutputFormat) // a bad one is refused elsewhere
	return out.Kind == format.Seq || out.Separator != ""
}
