package shell

import (
	"context"
	"errors"
	"io"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/api/hbase/memory"
	"github.com/p2pmr/p2pmr/api/hbase/model"
	"github.com/p2pmr/p2pmr/api/query/source"
)

func newSession(out io.Writer) *Session {
	return New(memory.New(func() time.Time { return time.UnixMilli(100_000) }), Options{
		Out: out, User: "ann", Version: "1.2.3",
		Nodes: func(context.Context) (map[string]string, int, error) {
			return map[string]string{"1": "one", "2": "two", "3": "three"}, 1, nil
		},
		ReadFile: func(name string) (*source.Text, error) {
			return source.Decode(name, []byte("\uFEFFm\r\n\r\n \t\r\n\\xFF\r\n"))
		},
	})
}

var took = regexp.MustCompile(`(?m)^Took \d+\.\d{4} seconds\n`)

// A transcript has commands after "> ", their further lines after "| ", and then what they print.
func TestTranscripts(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txt") // the pattern is valid
	if len(paths) == 0 {
		t.Fatal("there are no transcripts")
	}
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		var out strings.Builder
		s := newSession(&out)
		for _, step := range strings.Split("\n"+strings.TrimSuffix(string(content), "\n"), "\n> ")[1:] {
			command, want, _ := strings.Cut(strings.ReplaceAll(step, "\n| ", "\x00")+"\n", "\n")
			command = strings.ReplaceAll(command, "\x00", "\n")
			out.Reset()
			if err := s.Run(t.Context(), &source.Text{Content: command}); err != nil {
				first, _, _ := strings.Cut(err.Error(), "\n")
				out.WriteString("ERROR: " + first + "\n")
			}
			if got := took.ReplaceAllString(out.String(), ""); got != want {
				t.Errorf("%s: %s\ngot:\n%swant:\n%s", path, command, got, want)
			}
		}
	}
}

func TestTerminalHasColumnsAndDates(t *testing.T) {
	var out strings.Builder
	s := newSession(&out)
	s.Width, s.Zone = 40, time.UTC
	err := s.Run(t.Context(), &source.Text{Content: "create 't', 'f'; put 't', 'r', 'f:q', 'v', 1500; scan 't'; exit; list"})
	const want = "Created table t\n.\n.\nROW         COLUMN+CELL\n r          column=f:q, timestamp=1970-01-01T00:00:01.500, value=v\n1 row(s)\n.\n"
	if got := took.ReplaceAllString(out.String(), ".\n"); got != want || !errors.Is(err, ErrQuit) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestComplete(t *testing.T) {
	for text, want := range map[string]bool{
		"list\n": true, "scan 't', {LIMIT => 1}\n": true, "scan 't' }\n": true, "list # it's [\n": true, "t =\n": false,
		"scan 't',\n": false, "scan 't', {LIMIT =>\n": false, "put 't\n": false, "get('t', [\n": false, "list \\\n": false,
	} {
		if Complete(text) != want {
			t.Errorf("Complete(%q) is not %v", text, want)
		}
	}
}

type endless struct{ model.Tables }

func (endless) Scan(context.Context, string, model.Scan) iter.Seq2[model.Row, error] {
	return func(yield func(model.Row, error) bool) {
		for yield(model.Row{Key: []byte("r"), Cells: []model.Cell{{Family: "f"}}}, nil) {
			continue
		}
	}
}

func TestScanStreamsUntilItsReaderLeaves(t *testing.T) {
	r, w := io.Pipe()
	go func() {
		_, err := io.CopyN(io.Discard, r, 1<<20)
		r.CloseWithError(err)
	}()
	if err := New(endless{}, Options{Out: w}).Run(t.Context(), &source.Text{Content: "scan 't'"}); !errors.Is(err, io.ErrClosedPipe) {
		t.Error(err)
	}
}

func TestLimits(t *testing.T) {
	for _, text := range []string{"list " + strings.Repeat("[", 1<<20), "list [" + strings.Repeat("1,", maxValues) + "]"} {
		if err := newSession(io.Discard).Run(t.Context(), &source.Text{Content: text}); err == nil || !strings.Contains(err.Error(), "at most") {
			t.Errorf("%.20s: %v", text, err)
		}
	}
}

func FuzzRun(f *testing.F) {
	for name, cmd := range allCommands() {
		f.Add(name)
		f.Add(name + " " + cmd.args)
		f.Add(name + " 't', 'r', 'f:q', 1, {}")
	}
	f.Add(`x = ["\x0\u00e9\101", -1.5, {a: :b}]; t.scan COLUMNS => 'f:q:toInt', FILTER => "SKIP KeyOnlyFilter()"`)
	f.Fuzz(func(t *testing.T, text string) {
		err := newSession(io.Discard).Run(t.Context(), &source.Text{Content: "t = create 't', 'f'; t.put 'r', 'f:q', 'v'\n" + text})
		if err != nil && err.Error() == "" {
			t.Error("the error says nothing")
		}
	})
}
