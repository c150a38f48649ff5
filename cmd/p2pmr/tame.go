package main

import (
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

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
