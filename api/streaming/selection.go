package streaming

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/p2pmr/p2pmr/blocks/format/seqfile"
	"github.com/p2pmr/p2pmr/coordinator/jobpb"
)

// selection is Hadoop's FieldSelectionMapReduce.
type selection struct {
	separator  string
	pattern    *regexp.Regexp // nil if the separator is plain text
	key, value fieldList
	isMapper   bool
}

// fieldList counts from 0. After the listed ones come all from rest on, unless that is negative.
type fieldList struct {
	listed []int
	rest   int
}

const maxListedFields = 100_000

var fieldRange = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\d{0,9})(-?)(\d{0,9})$`) })

func newSelection(from *jobpb.FieldSelection, isMapper bool) (s *selection, err error) {
	s = &selection{separator: cmp.Or(from.Separator, "\t"), isMapper: isMapper}
	if regexp.QuoteMeta(s.separator) != s.separator {
		if s.pattern, err = regexp.Compile(s.separator); err != nil {
			return nil, fmt.Errorf("its separator is a regular expression, and %q is not a valid one", s.separator)
		}
	}
	key, value, _ := strings.Cut(from.Spec, ":")
	var keyOK, valueOK bool
	s.key, keyOK = parseFieldList(key)
	s.value, valueOK = parseFieldList(value)
	if s.key.rest = -1; !keyOK || !valueOK { // only a value takes the rest
		return nil, fmt.Errorf("%.100q is not KEY:VALUE, with up to %d fields each; write it like 2,0:1,3-5,7-", from.Spec, maxListedFields)
	}
	return s, nil
}

func parseFieldList(text string) (list fieldList, ok bool) {
	list.rest = -1
	for item := range strings.SplitSeq(text, ",") {
		match := fieldRange().FindStringSubmatch(item)
		if match == nil || match[2] == "" && match[3] != "" {
			return list, false
		}
		first, _ := strconv.Atoi(match[1]) // 0 if it is left out
		last, _ := strconv.Atoi(cmp.Or(match[3], match[1]))
		switch {
		case item == "":
		case strings.HasSuffix(item, "-"):
			list.rest = first
		case len(list.listed)+last-first >= maxListedFields:
			return list, false
		default:
			for ; first <= last; first++ {
				list.listed = append(list.listed, first)
			}
		}
	}
	return list, true
}

// split drops empty fields at the end, as Java does.
func (s *selection) split(line string) (fields []string) {
	if s.pattern == nil {
		fields = strings.Split(line, s.separator)
	} else {
		fields = s.pattern.Split(line, -1)
	}
	for len(fields) > 0 && fields[len(fields)-1] == "" {
		fields = fields[:len(fields)-1]
	}
	return fields
}

// join appends the chosen fields to dst. Its class is Null if the list names none.
func (l fieldList) join(dst []byte, fields []string, separator string) ([]byte, seqfile.Class) {
	if len(l.listed) == 0 && l.rest < 0 {
		return dst, seqfile.Null
	}
	for _, i := range l.listed {
		if i < len(fields) {
			dst = append(dst, fields[i]...)
		}
		dst = append(dst, separator...)
	}
	for i := l.rest; i >= 0 && i < len(fields); i++ {
		dst = append(append(dst, fields[i]...), separator...)
	}
	return dst[:max(0, len(dst)-len(separator))], seqfile.Text
}

// before returns a sink that selects fields for to.
func (s *selection) before(to sink, ignoreKey bool) sink {
	var line, key, value []byte
	out := &record{}
	return func(r *record) (err error) {
		if line = line[:0]; !ignoreKey || !s.isMapper {
			if line, err = appendText(line, r.key, r.keyClass); err != nil {
				return err
			}
		}
		if !s.isMapper { // Hadoop's mapper puts nothing between key and value
			line = append(line, s.separator...)
		}
		if line, err = appendText(line, r.value, r.valueClass); err != nil {
			return err
		}
		fields := s.split(string(line))
		key, out.keyClass = s.key.join(key[:0], fields, s.separator)
		value, out.valueClass = s.value.join(value[:0], fields, s.separator)
		if out.key, out.value = key, value; s.isMapper {
			if out.keyClass == seqfile.Null {
				out.key, out.value = value, nil
			}
			out.keyClass, out.valueClass = seqfile.Text, seqfile.Text
		}
		return to(out)
	}
}
