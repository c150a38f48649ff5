package world

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/p2pmr/p2pmr/tests/sim/result"
)

// keptLines is how much of its log a run that fails prints unasked.
const keptLines = 40

type trace struct {
	digest uint64
	lines  []string
}

func (t *trace) mix(at time.Duration, hash uint64) {
	t.digest = (t.digest^hash)*0x9e3779b97f4a7c15 + uint64(at)
}

// Logf adds a line to the trace.
func (w *World) Logf(format string, args ...any) {
	line := fmt.Sprintf("%11.6f ", w.Elapsed().Seconds()) + fmt.Sprintf(format, args...)
	w.trace.mix(0, xxh3.HashString(line))
	if *traceFlag > 0 {
		fmt.Println(line)
	} else {
		w.trace.lines = append(w.trace.lines[max(0, len(w.trace.lines)+1-keptLines):], line)
	}
}

// note adds a message or a sync to the trace.
func (w *World) note(from, to, what string, data []byte) {
	at, hash := w.Elapsed(), xxh3.Hash(data)
	w.trace.mix(at, hash)
	if *traceFlag > 1 {
		fmt.Printf("%11.6f %s > %s %s %d bytes %08x\n", at.Seconds(), from, to, what, len(data), uint32(hash))
	}
}

func (w *World) end(failed bool) {
	code := 0
	if failed {
		fmt.Println(strings.Join(w.trace.lines, "\n"))
		code = 1
	}
	w.trace.mix(w.Elapsed(), schedule())
	w.result.Digest, w.result.Elapsed = w.trace.digest, w.Elapsed()
	text, _ := json.Marshal(w.result) // it has only numbers and strings
	fmt.Printf("%s%s\n", result.Prefix, text)
	stopProfile()
	os.Exit(code)
}

// Log returns a logger that writes to the trace.
func (p *Process) Log() *slog.Logger { return slog.New(logHandler{p: p}) }

type logHandler struct {
	p     *Process
	attrs string
}

func (logHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }

func (h logHandler) WithGroup(string) slog.Handler { return h }

func (h logHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	for _, a := range attrs {
		h.attrs += " " + a.String()
	}
	return h
}

func (h logHandler) Handle(_ context.Context, r slog.Record) error {
	r.Attrs(func(a slog.Attr) bool { h.attrs += " " + a.String(); return true })
	h.p.w.Logf("%s %s %s%s", h.p.Machine.Name, r.Level, r.Message, h.attrs)
	return nil
}
