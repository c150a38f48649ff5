package table

import (
	"encoding/binary"
	"math"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/api/query/vec"
	"github.com/p2pmr/p2pmr/api/query/vec/keys"
)

// Each key column is spelled in one word, or in two if its strings are of 8 to 15 bytes. A string
// has its length in the top byte of its last word. A last word whose top half is that of escape
// stands for NULL, or for a value of the column's dictionary: a long string, a wide or nested value,
// or a number that would itself look like an escape. So keys are equal just if their words are.
const (
	escape     = 1 << 63
	nullWord   = escape | numberMask
	absentWord = nullWord - 1
)

func escaped(word uint64) bool { return word>>32 == escape>>32 }

type keyColumn struct {
	first, width int // of its words
	dictionary   dictionary
	boxes        []types.Value // by their numbers in the dictionary
	boxBytes     int64
}

// widthOf judges by the first values. A poor choice is only slower.
func widthOf(v *vec.Vector) int {
	middling := 0
	for i, s := range v.Strings {
		if 8 <= len(s) && len(s) < 16 && !v.IsNull(i) {
			middling++
		}
	}
	if middling*8 > len(v.Strings) {
		return 2
	}
	return 1
}

func bytesOf(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// shortWord packs up to 7 bytes.
func shortWord(b []byte) uint64 {
	switch n := uint(len(b)); {
	case n >= 4:
		return uint64(binary.LittleEndian.Uint32(b)) | uint64(binary.LittleEndian.Uint32(b[n-4:]))<<((n-4)*8&63)
	case n > 0:
		return uint64(b[0]) | uint64(b[n/2])<<(n/2*8&63) | uint64(b[n-1])<<((n-1)*8&63)
	}
	return 0
}

// spell sets the words of one column, and returns the rows that need its dictionary.
func spell(v *vec.Vector, words [][]uint64, odd []int32) []int32 {
	last := words[len(words)-1]
	switch v.Layout() {
	case vec.Ints, vec.Wides:
		for i, n := range v.Ints[:len(last)] {
			if last[i] = uint64(n); escaped(uint64(n)) || len(v.High) > 0 && v.High[i] != n>>63 {
				odd = append(odd, int32(i))
			}
		}
	case vec.Floats:
		for i, f := range v.Floats[:len(last)] {
			if last[i] = keys.FloatBits(f); escaped(last[i]) {
				odd = append(odd, int32(i))
			}
		}
	case vec.Strings:
		if len(words) == 2 {
			return spellPairs(v, words[0], last, odd)
		}
		for i, s := range v.Strings[:len(last)] {
			switch {
			case len(s) == 1:
				last[i] = uint64(s[0]) | 1<<56
			case len(s) < 8:
				last[i] = shortWord(bytesOf(s)) | uint64(len(s))<<56
			default:
				odd = append(odd, int32(i))
			}
		}
	case vec.Boxes:
		odd = append(odd, vec.All(len(last))...)
	}
	return odd
}

func spellPairs(v *vec.Vector, first, last []uint64, odd []int32) []int32 {
	for i, s := range v.Strings[:len(last)] {
		switch b, n := bytesOf(s), uint64(len(s)); {
		case n < 8:
			first[i], last[i] = shortWord(b), n<<56
		case n < 16:
			first[i], last[i] = binary.LittleEndian.Uint64(b), binary.LittleEndian.Uint64(b[n-8:])>>((16-n)*8)|n<<56
		default:
			first[i], odd = 0, append(odd, int32(i))
		}
	}
	return odd
}

// encode sets the words of one column.
func (f *Finder) encode(c *keyColumn, v *vec.Vector, add bool) {
	words := f.words[c.first:][:c.width]
	if f.odd = spell(v, words, f.odd[:0]); len(f.odd) > 0 {
		f.lookUp(c, v, words[c.width-1], add)
	}
	for i, null := range v.Nulls {
		if null {
			words[0][i] = 0
			words[c.width-1][i] = nullWord
		}
	}
}

// lookUp sets the words of the odd rows by the dictionary.
func (f *Finder) lookUp(c *keyColumn, v *vec.Vector, words []uint64, add bool) {
	f.arena.Reset()
	rows, texts := f.odd[:0], f.texts[:0]
	for _, row := range f.odd {
		if !v.IsNull(int(row)) {
			rows, texts = append(rows, row), append(texts, f.textOf(v, int(row)))
		}
	}
	f.texts = texts
	d := &c.dictionary
	if add {
		d.reserve(d.n + len(rows))
	} else if d.n == 0 {
		for _, row := range rows {
			words[row] = absentWord
		}
		return
	}
	for i, text := range texts {
		f.hashes[i] = xxh3.HashStringSeed(text, f.keys.seeds[0])
	}
	d.guess(f.hashes[:len(rows)], f.guesses, f.homes)
	f.found = vec.Sized(f.found, len(rows))
	d.fetch(f.found, f.guesses[:len(rows)], f.homes)
	for i, row := range rows {
		number := f.guesses[i]
		if number < 0 && add || number >= 0 && f.found[i] != texts[i] {
			number = d.find(f.hashes[i], texts[i], add)
		}
		if words[row] = escape | uint64(number); number < 0 {
			words[row] = absentWord
		} else if len(v.Boxes) > 0 && int(number) == len(c.boxes) {
			c.boxes, c.boxBytes = append(c.boxes, v.Boxes[row]), c.boxBytes+vec.BytesOf(v.Boxes[row])
		}
	}
}

func (f *Finder) textOf(v *vec.Vector, row int) string {
	switch v.Layout() {
	case vec.Strings:
		return v.Strings[row]
	case vec.Boxes:
		f.spelled = keys.Append(f.spelled[:0], v, row, false, false)
	case vec.Floats:
		f.spelled = binary.LittleEndian.AppendUint64(f.spelled[:0], math.Float64bits(v.Floats[row]))
	default:
		n := v.Wide(row)
		f.spelled = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(f.spelled[:0], n.Low), uint64(n.High))
	}
	return f.arena.Keep(vec.Borrow(f.spelled))
}

// Read sets the vectors, which have been Reset, to the keys from first on. Strings last until the next Read.
func (k *Keys) Read(first int, out []*vec.Vector) {
	k.text = k.text[:0]
	for i, v := range out {
		c, layout := &k.columns[i], v.Layout()
		for row := range v.Len() {
			switch word := k.word(int32(first+row), c.first+c.width-1); {
			case word == nullWord:
				v.SetNull(row)
			case escaped(word):
				c.restore(v, row, int32(word))
			case layout == vec.Strings:
				at := len(k.text)
				if c.width == 2 {
					k.text = binary.LittleEndian.AppendUint64(k.text, k.word(int32(first+row), c.first))
				}
				k.text = binary.LittleEndian.AppendUint64(k.text, word)
				v.Strings[row] = vec.Borrow(k.text[at:][:word>>56])
			case layout == vec.Floats:
				v.Floats[row] = math.Float64frombits(word)
			case len(v.High) > 0:
				v.SetWide(row, types.Wide(int64(word)))
			default:
				v.Ints[row] = int64(word)
			}
		}
	}
}

func (c *keyColumn) restore(v *vec.Vector, row int, number int32) {
	switch text := c.dictionary.value(number); v.Layout() {
	case vec.Strings:
		v.Strings[row] = text
	case vec.Boxes:
		v.Boxes[row] = c.boxes[number]
	case vec.Floats:
		v.Floats[row] = math.Float64frombits(binary.LittleEndian.Uint64(bytesOf(text)))
	default:
		v.SetWide(row, types.Int128{Low: binary.LittleEndian.Uint64(bytesOf(text)), High: int64(binary.LittleEndian.Uint64(bytesOf(text[8:])))})
	}
}
