package parquet

import (
	"strings"

	meta "github.com/parquet-go/parquet-go/format"

	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/api/query/vec"
)

// maxDictionary bounds the values of one, which take more room decoded than stored.
const maxDictionary = 16 << 20

// readDictionary decodes the chunk's dictionary once. Booleans are read as codes of a made-up one.
func (c *chunk) readDictionary() (err error) {
	if c.hasDictionary {
		return nil
	}
	p := &c.dictionaryPage
	data, n := []byte{0, 1}, 2
	if c.physical != meta.Boolean {
		if p.Type != meta.DictionaryPage {
			return c.damaged("its dictionary is missing")
		} else if data, err = c.body(p); err != nil {
			return err
		} else if data, err = unpack(c.codec, &c.dictionaryData, data, int(p.UncompressedPageSize)); err != nil {
			return c.damaged("its dictionary cannot be unpacked")
		} else if n = int(p.DictionaryPageHeader.V.NumValues); c.codec == meta.Uncompressed {
			c.dictionaryData = room(c.dictionaryData, len(data))
			data = c.dictionaryData[:copy(c.dictionaryData, data)]
		}
	}
	if n > maxDictionary {
		return c.damaged("its dictionary is too large")
	} else if _, ok := c.entries.cut(data, c.width, n); !ok {
		return c.damaged("its dictionary is cut short")
	}
	if c.dictionary.Type != c.wanted {
		c.dictionary = vec.Vector{Type: c.wanted}
	}
	all, part := &c.dictionary, &vec.Vector{Type: c.wanted}
	all.Reset(n + 1)
	for from := 0; from < n; from += vec.Size {
		c.picks = vec.Sized(c.picks, min(n-from, vec.Size))
		for i := range c.picks {
			c.picks[i] = int32(from + i)
		}
		if part.Reset(len(c.picks)); c.read(&c.entries, c.picks, part) != nil {
			return c.damaged("its dictionary cannot be read as " + c.wanted.String())
		}
		place(all, from, part, c.cast != nil)
	}
	failed := len(all.Nulls) > 0
	all.SetNull(n)
	if c.bare.Slice(all, 0, n); !failed {
		c.bare.Nulls = nil
	}
	*c.version++
	c.hasDictionary, c.ownVersion = true, *c.version
	return nil
}

// place copies part into all. Strings that a cast has made last only until its next call.
func place(all *vec.Vector, at int, part *vec.Vector, clone bool) {
	if len(part.High)+len(all.High) > 0 {
		for i := range part.Ints {
			all.SetWide(at+i, part.Wide(i))
		}
	} else if len(part.Ints) > 0 {
		copy(all.Ints[at:], part.Ints)
	} else if len(part.Floats) > 0 {
		copy(all.Floats[at:], part.Floats)
	}
	for i, text := range part.Strings {
		if all.Strings[at+i] = text; clone {
			all.Strings[at+i] = strings.Clone(text)
		}
	}
	if len(part.Nulls) > 0 {
		copy(all.NullFlags()[at:], part.Nulls)
	}
}

// levels reads the next n definition levels, and counts those with a value. If all have one, defs is empty.
func (c *chunk) levels(n int) (present int, ok bool) {
	if c.defs = c.defs[:0]; c.element.def == 0 || c.defRuns.repeats(c.element.def, n) {
		return n, true
	}
	c.defs = vec.Sized(c.defs, n)
	ok = c.defRuns.read(c.defs)
	for _, def := range c.defs {
		if def == c.element.def {
			present++
		}
	}
	if present == n {
		c.defs = c.defs[:0]
	}
	return present, ok
}

// prepare finds the values of the entries at hand.
func (c *chunk) prepare() error {
	if c.ready {
		return nil
	} else if !c.open {
		if err := c.openPage(); err != nil {
			return err
		}
	}
	ok := true
	for ok && c.behind > 0 {
		n := min(c.behind, vec.Size)
		c.behind -= n
		if n, ok = c.levels(n); ok && c.coded {
			ok = c.codeRuns.skip(n)
		} else if ok {
			c.rest, ok = c.values.cut(c.rest, c.width, n)
		}
	}
	if ok {
		c.present, ok = c.levels(c.count)
	}
	if ok && c.coded {
		c.codes = vec.Sized(c.codes, c.count)
		ok = c.codeRuns.read(c.codes[:c.present])
	} else if ok {
		c.rest, ok = c.values.cut(c.rest, c.width, c.present)
	}
	if c.ready = ok; !ok {
		return c.damaged("a page is cut short")
	} else if len(c.defs) > 0 {
		return c.spread()
	}
	return nil
}

// spread gives each entry its code, or the place of its value. Those without one get the code of NULL, or place 0.
func (c *chunk) spread() error {
	c.places = vec.Sized(c.places, c.count)
	n, null := int32(c.present), int32(c.bare.Len())
	for i := c.count - 1; i >= 0; i-- {
		if c.defs[i] != c.element.def {
			if c.places[i] = 0; c.coded {
				c.codes[i] = null
			}
			continue
		}
		n--
		if c.places[i] = n; c.coded {
			if c.codes[i] = c.codes[n]; uint32(c.codes[i]) >= uint32(null) {
				return c.badCode()
			}
		}
	}
	return nil
}

func (c *chunk) badCode() error { return c.damaged("a value is not in its dictionary") }

// lookUp reports whether all codes were in the dictionary.
func lookUp[T any](to, dictionary []T, codes, rows []int32) bool {
	to = to[:len(rows)]
	if len(rows) == len(codes) {
		for i, code := range codes {
			if uint(code) >= uint(len(dictionary)) {
				return false
			}
			to[i] = dictionary[code]
		}
		return true
	}
	for i, row := range rows {
		code := codes[row]
		if uint(code) >= uint(len(dictionary)) {
			return false
		}
		to[i] = dictionary[code]
	}
	return true
}

// load sets a vector, which has been Reset, to some of the entries at hand. bad is told of values that do not fit its type.
func (c *chunk) load(rows []int32, to *vec.Vector, bad func(row int32, text string)) error {
	err := c.prepare()
	switch {
	case err != nil:
	case c.present == 0:
		to.Fill(nil, len(rows))
		return nil
	case c.coded:
		err = c.loadCoded(rows, to)
	case len(c.defs) == 0:
		err = c.read(&c.values, rows, to)
	default:
		c.picks = vec.Sized(c.picks, len(rows))
		for i, row := range rows {
			c.picks[i] = c.places[row]
		}
		err = c.read(&c.values, c.picks, to)
	}
	if err != nil {
		return err
	}
	for i, null := range to.Nulls {
		if row := rows[i]; null && (len(c.defs) == 0 || c.defs[row] == c.element.def) {
			bad(row, c.spell(row))
		}
	}
	if len(c.defs) > 0 {
		nulls := to.NullFlags()
		for i, row := range rows {
			nulls[i] = nulls[i] || c.defs[row] != c.element.def
		}
	}
	return nil
}

func (c *chunk) spell(row int32) string {
	from := &c.values
	if c.coded {
		from, row = &c.entries, c.codes[row]
	} else if len(c.defs) > 0 {
		row = c.places[row]
	}
	return string(types.AppendText(nil, c.value(from, row), c.native))
}

// known returns the values that the codes at hand may name.
func (c *chunk) known() *vec.Vector {
	if len(c.defs) > 0 {
		return &c.dictionary
	}
	return &c.bare
}

func (c *chunk) loadCoded(rows []int32, to *vec.Vector) error {
	var ok bool
	from := c.known()
	switch to.Layout() {
	case vec.Strings:
		ok = lookUp(to.Strings, from.Strings, c.codes, rows)
	case vec.Floats:
		ok = lookUp(to.Floats, from.Floats, c.codes, rows)
	default:
		ok = lookUp(to.Ints, from.Ints, c.codes, rows)
	}
	if !ok {
		return c.badCode()
	}
	if len(from.High) > 0 {
		to.High = vec.Sized(to.High, len(rows))
		lookUp(to.High, from.High, c.codes, rows)
	}
	if len(c.bare.Nulls) > 0 {
		lookUp(to.NullFlags(), from.Nulls, c.codes, rows)
	}
	return nil
}
