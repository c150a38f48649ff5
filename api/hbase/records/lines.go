// Package records is a table as jobs and queries see it: an address, and a line of text for each row.
package records

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/p2pmr/p2pmr/api/hbase/model"
)

// appendEscaped writes as \xNN the backslash, the bytes of special, and all that is not printable UTF-8.
func appendEscaped(dst, data []byte, special string) []byte {
	const digits = "0123456789ABCDEF"
	for len(data) > 0 {
		c, size := data[0], 1
		plain := c >= ' ' && c <= '~' && c != '\\' && (special == "" || strings.IndexByte(special, c) < 0)
		if c >= utf8.RuneSelf {
			if r, n := utf8.DecodeRune(data); n > 1 && unicode.IsPrint(r) {
				plain, size = true, n
			}
		}
		if plain {
			dst = append(dst, data[:size]...)
		} else {
			dst = append(dst, '\\', 'x', digits[c>>4], digits[c&15])
		}
		data = data[size:]
	}
	return dst
}

// unescape returns text itself if that has no escapes.
func unescape(text []byte) ([]byte, error) {
	if bytes.IndexByte(text, '\\') < 0 {
		return text, nil
	}
	data := make([]byte, 0, len(text))
	for {
		plain, rest, found := bytes.Cut(text, []byte{'\\'})
		if data = append(data, plain...); !found {
			return data, nil
		}
		var c [1]byte
		if len(rest) < 3 || rest[0] != 'x' {
			return nil, errEscape
		} else if _, err := hex.Decode(c[:], rest[1:3]); err != nil {
			return nil, errEscape
		}
		data, text = append(data, c[0]), rest[3:]
	}
}

var errEscape = errors.New(`a backslash starts no \xNN; write a backslash as \x5C`)

// AppendKey starts the line of a row.
func AppendKey(dst, key []byte) []byte { return appendEscaped(dst, key, "") }

// AppendChange adds a put or a delete to a line. Other ops have no form, since a task may run twice.
func AppendChange(dst []byte, c model.Change) ([]byte, error) {
	switch c.Op {
	case model.Put:
		return AppendCell(dst, c.Cell), nil
	case model.DeleteVersion:
		dst = appendColumn(append(dst, "\t!"...), c.Cell)
	case model.DeleteColumn:
		dst = appendColumn(append(dst, "\t-"...), c.Cell)
	case model.DeleteFamily:
		dst = appendFamily(append(dst, "\t-"...), c.Family)
	case model.DeleteRow:
		dst = append(dst, "\t-"...)
	default:
		return dst, errors.New("a job cannot increment or append, since a task may run twice; sum in the job, and put the result")
	}
	return appendTime(dst, c.Timestamp), nil
}

// AppendCell adds a cell, which is also the put of that cell, to a line.
func AppendCell(dst []byte, c model.Cell) []byte {
	dst = appendTime(appendColumn(append(dst, '\t'), c), c.Timestamp)
	return appendEscaped(append(dst, '='), c.Value, "")
}

func appendFamily(dst []byte, family string) []byte {
	if strings.IndexAny(family, "-!") == 0 {
		dst, family = appendEscaped(dst, []byte(family[:1]), "-!"), family[1:]
	}
	return appendEscaped(dst, []byte(family), ":@=")
}

func appendColumn(dst []byte, c model.Cell) []byte {
	return appendEscaped(append(appendFamily(dst, c.Family), ':'), c.Qualifier, "@=")
}

func appendTime(dst []byte, timestamp int64) []byte {
	if timestamp == model.Now {
		return dst
	}
	return strconv.AppendInt(append(dst, '@'), timestamp, 10)
}

// Blank reports whether a line has nothing but spaces and tabs, as an editor or a spreadsheet saves an empty row.
func Blank(line []byte) bool { return len(bytes.TrimLeft(line, " \t")) == 0 }

// Parse reads a line, and appends its changes to some others. The results borrow from the line.
func Parse(line []byte, changes []model.Change) (key []byte, _ []model.Change, err error) {
	key, fields, _ := bytes.Cut(line, []byte{'\t'})
	if key, err = unescape(key); err != nil {
		return nil, nil, fmt.Errorf("the row key of %.60q is not valid: %w", line, err)
	} else if len(key) == 0 {
		return nil, nil, fmt.Errorf("the line %.60q has no row key; start it with one", line)
	}
	for field := range bytes.SplitSeq(fields, []byte{'\t'}) {
		if len(field) == 0 {
			continue
		}
		c, err := parseChange(field)
		if err != nil {
			return nil, nil, fmt.Errorf("%.60q, in the row %.60q, is not valid: %w", field, key, err)
		}
		changes = append(changes, c)
	}
	return key, changes, nil
}

func parseChange(field []byte) (c model.Change, err error) {
	mark := field[0]
	deletes := mark == '-' || mark == '!'
	if deletes {
		field = field[1:]
	}
	column, value, valued := bytes.Cut(field, []byte{'='})
	column, timestamp, timed := bytes.Cut(column, []byte{'@'})
	family, qualifier, qualified := bytes.Cut(column, []byte{':'})
	switch {
	case valued == deletes || qualified && len(family) == 0 || !qualified && mark != '-':
		return c, errors.New("write FAMILY:QUALIFIER=VALUE to put, or -FAMILY:QUALIFIER to delete")
	case mark == '!':
		c.Op = model.DeleteVersion
	case deletes && qualified:
		c.Op = model.DeleteColumn
	case deletes && len(family) > 0:
		c.Op = model.DeleteFamily
	case deletes:
		c.Op = model.DeleteRow
	}
	if c.Timestamp = model.Now; timed {
		if c.Timestamp, err = strconv.ParseInt(string(timestamp), 10, 64); err != nil {
			return c, errors.New(`@ is followed by no timestamp; write an @ in a qualifier as \x40`)
		}
	}
	if family, err = unescape(family); err == nil {
		c.Family = string(family)
		c.Qualifier, err = unescape(qualifier)
	}
	if err == nil {
		c.Value, err = unescape(value)
	}
	return c, err
}
