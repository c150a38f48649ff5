// Package java reads the patterns and formats that queries inherit from Java.
package java

import (
	"errors"
	"fmt"
	"iter"
	"regexp"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"
)

const (
	maxPattern = 1 << 16
	// matchLimit ends a backtracking search that has gone exponential.
	matchLimit = 5 * time.Second
)

// errTooLong means that a result would pass the limit that was given.
var errTooLong = errors.New("the result would pass the most that one value may take; raise p2pmr.memory")

// maxPieces bounds the matches and groups in one text, or the pieces that it is cut into, since each takes some 60 bytes.
const maxPieces = 2_000_000

// errTooManyPieces means that a text is past maxPieces.
var errTooManyPieces = errors.New("the text has more than 2,000,000 matches or pieces; cut it into shorter ones first")

// Pattern is a regular expression of java.util.regex, for one goroutine. It runs in linear time unless it
// needs backtracking, in which case a search fails when it takes too long.
type Pattern struct {
	source string
	translation
	fast  *regexp.Regexp
	slow  *regexp2.Regexp
	whole *Pattern
	// literal is set if the pattern matches that text and no other.
	literal string
}

// Compile reads a pattern.
func Compile(pattern string) (*Pattern, error) {
	if len(pattern) > maxPattern {
		return nil, fmt.Errorf("a pattern may have at most %d bytes", maxPattern)
	}
	t, err := translate(pattern)
	if err == nil {
		p := &Pattern{source: pattern, translation: t}
		if err = p.compile(); err == nil {
			return p, nil
		}
	}
	return nil, fmt.Errorf("%.80q is not a valid pattern: %w", pattern, err)
}

func (p *Pattern) compile() (err error) {
	if !p.backtracks {
		if p.fast, err = regexp.Compile(p.text); err == nil {
			if prefix, all := p.fast.LiteralPrefix(); all && p.groups == 0 && !strings.ContainsAny(p.text, `^$Az`) {
				p.literal = prefix
			}
			return nil
		}
	}
	return p.compileSlow()
}

func (p *Pattern) compileSlow() (err error) {
	if p.slow, err = regexp2.Compile(p.text); err == nil {
		p.slow.MatchTimeout = matchLimit
	}
	return err
}

// linear reports whether Go's engine serves for s. Its $ does not match before a last line end, as Java's does.
func (p *Pattern) linear(s string) bool {
	return p.fast != nil && (!p.dollar || !strings.HasSuffix(s, "\n"))
}

// search returns at most n matches, as Groups gives one.
func (p *Pattern) search(s string, n int) ([][]int, error) {
	if p.slow == nil {
		if err := p.compileSlow(); err != nil {
			return nil, err
		}
	}
	var all [][]int
	m, err := p.slow.FindStringMatch(s)
	for ; m != nil; m, err = p.slow.FindNextMatch(m) {
		spans := make([]int, 0, 2*p.groups+2)
		for _, g := range m.Groups() {
			if len(g.Captures) == 0 {
				spans = append(spans, -1, -1)
			} else {
				at, length := g.ByteRange()
				spans = append(spans, at, at+length)
			}
		}
		if all = append(all, spans); len(all) == n {
			break
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the pattern %.80q backtracks too much: make its repeats less ambiguous", p.source)
	}
	return all, nil
}

// all returns every match. Go's engine passes over an empty match that follows another, which Java's reports.
func (p *Pattern) all(s string) (found [][]int, err error) {
	most, linear := maxPieces/(p.groups+1), p.linear(s)
	if linear {
		found = p.fast.FindAllStringSubmatchIndex(s, most+1)
	}
	if !linear || len(found) > 0 && len(found) <= most && p.fast.MatchString("") {
		found, err = p.search(s, most+1)
	}
	if len(found) > most {
		return nil, errTooManyPieces
	}
	return found, err
}

// GroupCount returns the number of capturing groups.
func (p *Pattern) GroupCount() int { return p.groups }

// Find reports whether some part of s matches.
func (p *Pattern) Find(s string) (bool, error) {
	if p.literal != "" {
		return strings.Contains(s, p.literal), nil
	} else if p.linear(s) {
		return p.fast.MatchString(s), nil
	}
	spans, err := p.Groups(s)
	return spans != nil, err
}

// Groups returns the start and end of the first match and of each of its groups, or nil. An unused group has -1.
func (p *Pattern) Groups(s string) ([]int, error) {
	if p.linear(s) {
		return p.fast.FindStringSubmatchIndex(s), nil
	}
	found, err := p.search(s, 1)
	if len(found) == 0 {
		return nil, err
	}
	return found[0], nil
}

// Whole returns the pattern that matches only all of a text.
func (p *Pattern) Whole() (*Pattern, error) {
	if p.whole == nil {
		whole := &Pattern{source: p.source, translation: p.translation}
		whole.text = `\A(?:` + p.text + `)\z`
		if err := whole.compile(); err != nil {
			return nil, err
		}
		p.whole = whole
	}
	return p.whole, nil
}

// Matches reports whether all of s matches.
func (p *Pattern) Matches(s string) (bool, error) {
	whole, err := p.Whole()
	if err != nil {
		return false, err
	}
	return whole.Find(s)
}

// Replace appends s with every match replaced. In with, $1 and ${name} are groups and a backslash quotes.
// It fails with errTooLong once it has appended more than limit bytes.
func (p *Pattern) Replace(dst []byte, s, with string, limit int64) ([]byte, error) {
	found, err := p.all(s)
	if err != nil {
		return dst, err
	}
	start, done := len(dst), 0
	for _, m := range found {
		if dst, err = p.expand(append(dst, s[done:m[0]]...), s, with, m, int64(start)+limit); err != nil {
			return dst, err
		}
		done = m[1]
	}
	return append(dst, s[done:]...), nil
}

func (p *Pattern) expand(dst []byte, s, with string, m []int, limit int64) ([]byte, error) {
	for i := 0; i < len(with); i++ {
		switch c := with[i]; {
		case int64(len(dst)) > limit:
			return dst, errTooLong
		case c == '\\' && i+1 < len(with):
			i++
			dst = append(dst, with[i])
		case c == '$':
			group, n := p.reference(with[i+1:])
			if n == 0 || group > p.groups {
				return dst, fmt.Errorf("the replacement %.80q names a group that the pattern lacks: write \\$ for a dollar sign", with)
			}
			if i += n; m[2*group] >= 0 {
				dst = append(dst, s[m[2*group]:m[2*group+1]]...)
			}
		default:
			dst = append(dst, c)
		}
	}
	return dst, nil
}

// reference reads the group that follows a $, and returns how many bytes name it.
func (p *Pattern) reference(s string) (group, n int) {
	if end := strings.IndexByte(s, '}'); end > 0 && s[0] == '{' && p.names[s[1:end]] > 0 {
		return p.names[s[1:end]], end + 1
	}
	for ; n < len(s) && isDigit(s[n]) && (n == 0 || group*10+int(s[n]-'0') <= p.groups); n++ {
		group = group*10 + int(s[n]-'0')
	}
	return group, n
}

// Literal returns the text that the pattern matches, if it matches no other, and otherwise "".
func (p *Pattern) Literal() string { return p.literal }

// Split is String.split: a positive limit is the most pieces, and 0 drops empty pieces at the end.
func (p *Pattern) Split(s string, limit int) ([]string, error) {
	var pieces []string
	if p.literal != "" {
		n := limit
		if n <= 0 || n > maxPieces {
			if n = -1; len(s) > maxPieces && strings.Count(s, p.literal) > maxPieces {
				return nil, errTooManyPieces
			}
		}
		pieces = strings.SplitN(s, p.literal, n)
	} else {
		found, err := p.all(s)
		if err != nil {
			return nil, err
		}
		done := 0
		for _, m := range found {
			if m[1] > 0 && (limit <= 0 || len(pieces) < limit-1) {
				pieces, done = append(pieces, s[done:m[0]]), m[1]
			}
		}
		pieces = append(pieces, s[done:])
	}
	for limit == 0 && s != "" && len(pieces) > 0 && pieces[len(pieces)-1] == "" {
		pieces = pieces[:len(pieces)-1]
	}
	return pieces, nil
}

// Pieces collects those of a text, up to maxPieces.
func Pieces(all iter.Seq[string]) (pieces []string, _ error) {
	for piece := range all {
		if pieces = append(pieces, piece); len(pieces) > maxPieces {
			return nil, errTooManyPieces
		}
	}
	return pieces, nil
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
