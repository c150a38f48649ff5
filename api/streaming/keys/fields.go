// Package keys partitions and orders keys by their fields, as the -k options of sort pick them.
package keys

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// Fields is a list of ranges within a key. Its zero value has none.
type Fields struct {
	separator []byte
	ranges    []keyRange
}

// keyRange counts from 1. A last field of 0 is the key's end, and a last byte of 0 the field's.
type keyRange struct {
	firstField, firstByte, lastField, lastByte int
	numeric, reverse                           bool
}

var (
	rangeOption = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^-k(\d{1,9})(?:\.(\d{1,9}))?([nr]*)(?:,(\d{1,9})(?:\.(\d{1,9}))?([nr]*))?$`)
	})
	letterOption = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^-[nr]+$`) })
	looseRange   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`-k\s+`) })
)

// Parse reads options such as "-k2,2nr -k1.3". A free -n or -r holds for ranges with no letter
// of their own, or else for the whole key. An empty separator is a tab.
func Parse(options, separator string) (Fields, error) {
	f, free := Fields{separator: []byte(cmp.Or(separator, "\t"))}, ""
	for word := range strings.FieldsSeq(looseRange().ReplaceAllString(options, "-k")) {
		if letterOption().MatchString(word) {
			free += word
			continue
		}
		match := rangeOption().FindStringSubmatch(word)
		number := func(group int, absent string) int {
			n, _ := strconv.Atoi(cmp.Or(match[group], absent)) // it is a few digits
			return n
		}
		if match == nil || number(1, "") == 0 || number(2, "1") == 0 {
			return Fields{}, fmt.Errorf("%.100q is not an option for key fields; write -kFIELD[.BYTE][nr][,FIELD[.BYTE][nr]], counting from 1, or -n or -r", word)
		}
		r := keyRange{firstField: number(1, ""), firstByte: number(2, "1"), lastField: number(4, "0"), lastByte: number(5, "0")}
		r.mark(match[3] + match[6])
		f.ranges = append(f.ranges, r)
	}
	if free != "" && f.Empty() {
		f.ranges = []keyRange{{firstField: 1, firstByte: 1}}
	}
	for i, r := range f.ranges {
		if !r.numeric && !r.reverse {
			f.ranges[i].mark(free)
		}
	}
	return f, nil
}

func (r *keyRange) mark(letters string) {
	r.numeric, r.reverse = strings.Contains(letters, "n"), strings.Contains(letters, "r")
}

// Empty reports whether there are no ranges.
func (f Fields) Empty() bool { return len(f.ranges) == 0 }

// cut returns a range of key, and false if it would start past the end.
func (f Fields) cut(key []byte, r keyRange) ([]byte, bool) {
	start := f.fieldStart(key, r.firstField) + r.firstByte - 1
	if start >= len(key) {
		return nil, false
	}
	end := len(key)
	if r.lastField > 0 {
		last := f.fieldStart(key, r.lastField)
		if r.lastByte > 0 {
			end = min(end, last+r.lastByte)
		} else if n := bytes.Index(key[last:], f.separator); n >= 0 {
			end = last + n
		}
	}
	return key[start:max(start, end)], true
}

// fieldStart is the key's length for a field that it lacks.
func (f Fields) fieldStart(key []byte, field int) (at int) {
	for range field - 1 {
		n := bytes.Index(key[at:], f.separator)
		if n < 0 {
			return len(key)
		}
		at += n + len(f.separator)
	}
	return at
}

// Append appends the bytes of each range of key to dst.
func (f Fields) Append(dst, key []byte) []byte {
	for _, r := range f.ranges {
		part, _ := f.cut(key, r)
		dst = append(dst, part...)
	}
	return dst
}
