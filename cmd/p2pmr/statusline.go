package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"
)

const redrawEvery = 100 * time.Millisecond

// statusLine is one line on stderr that is redrawn in place. It shows only on a terminal.
type statusLine struct {
	terminal bool
	mu       sync.Mutex
	shown    string
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

func newStatusLine() *statusLine {
	return &statusLine{terminal: isTerminal(os.Stderr) && os.Getenv("TERM") != "dumb"}
}

func (s *statusLine) show(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.terminal && text != s.shown {
		fmt.Fprint(os.Stderr, "\r\x1b[?7l", oneLine(text), "\x1b[K\x1b[?7h") // not wrapped, or it could not be redrawn
		s.shown = text
	}
}

func (s *statusLine) clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.shown != "" {
		fmt.Fprint(os.Stderr, "\r\x1b[K")
		s.shown = ""
	}
}

// above returns a writer that clears the line before it writes to w.
func (s *statusLine) above(w io.Writer) io.Writer { return clearing{s, w} }

// notes returns stderr as a place for text that users' jobs have a say in.
func (s *statusLine) notes() io.Writer { return s.above(guarded(os.Stderr, os.Stderr)) }

type clearing struct {
	line *statusLine
	to   io.Writer
}

func (c clearing) Write(p []byte) (int, error) {
	if len(p) > 0 {
		c.line.clear()
	}
	return c.to.Write(p)
}

// bar draws a fraction from 0 to 1.
func bar(fraction float64, width int) string {
	return fmt.Sprintf("[%-*s] %3d%%", width, strings.Repeat("=", int(float64(width)*fraction)), int(100*fraction))
}

// waiting returns a function that shows what a command waits for: on a terminal in the status line,
// and elsewhere in a line every few seconds.
func (s *statusLine) waiting() func(what string) {
	last, said := time.Now(), ""
	return func(what string) {
		s.show("waiting for " + what)
		if !s.terminal && what != said && time.Since(last) > 5*time.Second {
			fmt.Fprintln(os.Stderr, "waiting for", what)
			last, said = time.Now(), what
		}
	}
}
