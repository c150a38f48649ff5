package main

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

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

// tame spells out whatever in text could steer a terminal. It leaves tabs and line feeds.
func tame(text string) string {
	var b strings.Builder
	for text = strings.ReplaceAll(text, "\r\n", "\n"); text != ""; {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 || r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			b.WriteString(strings.Trim(strconv.QuoteToASCII(text[:size]), `"`))
		} else {
			b.WriteString(text[:size])
		}
		text = text[size:]
	}
	return b.String()
}

// abridge cuts the middle out of a word that no one would read, so that the rest of an error can be seen.
func abridge(text string) string {
	const longest, kept = 1024, 100
	words := strings.Split(text, " ")
	for i, word := range words {
		if len(word) > longest {
			words[i] = strings.ToValidUTF8(word[:kept]+"…"+word[len(word)-kept:], "")
		}
	}
	return strings.Join(words, " ")
}

// oneLine is tame for a cell of a table, or the status line.
func oneLine(text string) string {
	return strings.NewReplacer("\n", " ", "\t", " ").Replace(tame(text))
}

// guarded returns w, which writes to file. If that is a terminal, it tames all that passes.
func guarded(w io.Writer, file *os.File) io.Writer {
	if isTerminal(file) {
		return taming{w}
	}
	return w
}

type taming struct{ to io.Writer }

func (t taming) Write(p []byte) (int, error) {
	_, err := io.WriteString(t.to, tame(string(p)))
	return len(p), err
}
