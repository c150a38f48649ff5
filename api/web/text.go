package web

import (
	"fmt"
	"html/template"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/api/units"
	"github.com/p2pmr/p2pmr/dht/ring"
)

// hues is how many colours the style sheet has for stages, racks and queues.
const hues = 6

func helpers() template.FuncMap {
	return template.FuncMap{
		"text":     visible,
		"short":    ring.Short,
		"base":     path.Base,
		"size":     func(n int64) string { return units.Size(n).Rounded() },
		"count":    func(n int) string { return humanize.Comma(int64(n)) },
		"count64":  humanize.Comma,
		"share":    share,
		"cores":    func(milli int64) string { return humanize.Ftoa(float64(milli) / 1000) },
		"seconds":  func(s float64) string { return span(time.Duration(s * float64(time.Second))) },
		"span":     span,
		"ago":      humanize.Time,
		"stamp":    func(t time.Time) string { return t.Format("2006-01-02 15:04:05 MST") },
		"hue":      func(i int) int { return i % hues },
		"quoted":   func(sentence string) []string { return strings.Split(visible(sentence), "`") },
		"key":      rowKey,
		"lifetime": lifetime,
		"odd":      func(i int) bool { return i%2 == 1 },
	}
}

// visible shows the characters of users' text that would hide, or reorder what is around them.
func visible(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t':
			return r
		case r < ' ':
			return '␀' + r
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

// span gives a time in at most two units.
func span(d time.Duration) string {
	switch d = max(d, 0); {
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < time.Minute:
		return humanize.FtoaWithDigits(d.Seconds(), 1) + " s"
	case d < time.Hour:
		return fmt.Sprintf("%dm %02ds", d/time.Minute, d%time.Minute/time.Second)
	}
	return fmt.Sprintf("%dh %02dm", d/time.Hour, d%time.Hour/time.Minute)
}

// share rounds down, so that 100% means all.
func share(fraction float64) string {
	if fraction > 0 && fraction < 0.01 {
		return "<1%"
	}
	return fmt.Sprintf("%d%%", int(100*fraction+1e-6))
}

// percent is a length in a drawing that takes the width of its place.
func percent(fraction float64) string { return strconv.FormatFloat(100*fraction, 'f', 2, 64) + "%" }

// ratio is from 0 to 1, and 0 of nothing.
func ratio[N ~int | ~int64 | ~float64](part, whole N) float64 {
	if whole <= 0 {
		return 0
	}
	return min(max(float64(part)/float64(whole), 0), 1)
}

// number reads a parameter that counts from 0, and returns -1 if there is none.
func number(r *http.Request, name string) (int, error) {
	text := r.FormValue(name)
	if text == "" {
		return -1, nil
	}
	n, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, api.Usagef("%s is %.40q in the page's address; give a whole number from 0, or leave it out", name, text)
	}
	return int(n), nil
}
