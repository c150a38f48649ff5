package main

import (
	"encoding/json"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize/english"
)

// newTable returns a writer that lines up tab-separated columns on stdout, once it is flushed.
func newTable() *tabwriter.Writer { return tabwriter.NewWriter(stdout{}, 0, 0, 2, ' ', 0) }

// counted puts a number before a noun, as in "1 node" and "2 nodes".
func counted[N int | int64](n N, noun string) string { return english.Plural(int(n), noun, "") }

func printJSON(v any) error {
	out := json.NewEncoder(stdout{})
	out.SetIndent("", "  ")
	out.SetEscapeHTML(false)
	return out.Encode(v)
}

// brief keeps as many digits of a time as a person cares for.
func brief(seconds float64) time.Duration {
	d := time.Duration(seconds * float64(time.Second))
	switch {
	case d >= time.Minute:
		return d.Round(time.Second)
	case d >= time.Second:
		return d.Round(100 * time.Millisecond)
	}
	return d.Round(time.Millisecond)
}

// printable quotes a path that would otherwise break its line or drive the terminal.
func printable(path string) string {
	if utf8.ValidString(path) && !strings.ContainsFunc(path, unicode.IsControl) {
		return path
	}
	return strconv.Quote(path)
}
