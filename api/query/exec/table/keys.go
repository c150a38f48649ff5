package table

import (
	"math"
	"math/bits"
	"math/rand/v2"

	"github.com/p2pmr/p2pmr/api/query/vec"
	"github.com/p2pmr/p2pmr/shuffle/memory"
)

const (
	// Keys of one word index an array while they span at most denseFactor times their count, or denseFloor.
	denseFactor = 8
	denseFloor  = 4 << 10
)

// Keys numbers different keys from 0, in the order in which they come. NULL is a value like any
// other. Its hashes are seeded at random, and nothing but its speed depends on them.
type Keys struct {
	columns []keyColumn
	width   int // the words of a key
	words   Chunks[uint64]
	n       int
	seeds   [2]uint64

	// Either slots or dense is in use. dense has the number plus one of each word from base on.
	slots       slots
	dense       []int32
	base        uint64
	least, most int64

	// long has the values of all dictionaries. If lent, it is that of some Rows, which count it.
	long *Text
	lent bool
	text []byte // of Read
}

// NewKeys returns an empty table.
func NewKeys() *Keys {
	return &Keys{long: &Text{}, seeds: [2]uint64{rand.Uint64(), rand.Uint64()}, least: math.MaxInt64, most: math.MinInt64}
}

// Len returns the number of keys.
func (k *Keys) Len() int { return k.n }

// Full reports whether the table could not number another batch.
func (k *Keys) Full() bool { return k.words.n+k.width*vec.Size >= math.MaxInt32/2 }

// Bytes is about how much memory the table takes.
func (k *Keys) Bytes() int64 {
	bytes := 8*int64(k.words.n+len(k.slots.all)) + 4*int64(len(k.dense))
	if !k.lent {
		bytes += k.long.bytes
	}
	for i := range k.columns {
		bytes += k.columns[i].dictionary.bytes() + k.columns[i].boxBytes
	}
	return bytes
}

func (k *Keys) lay(columns []*vec.Vector) {
	k.columns = make([]keyColumn, len(columns))
	shared := new(Chunks[Ref]) // or each column of a wide table would take a chunk
	for i, v := range columns {
		refs := shared
		if v.Layout() == vec.Boxes { // whose numbers also index its boxes
			refs = new(Chunks[Ref])
		}
		k.columns[i] = keyColumn{first: k.width, width: widthOf(v), dictionary: dictionary{text: k.long, refs: refs}}
		k.width += k.columns[i].width
	}
}

func (k *Keys) word(number int32, i int) uint64 { return *k.words.At(number*int32(k.width) + int32(i)) }

// refOf returns where a key's string is, if a column's dictionary has it.
func (k *Keys) refOf(column int, number int32) (Ref, bool) {
	c := &k.columns[column]
	word := k.word(number, c.first+c.width-1)
	if !escaped(word) || word == nullWord {
		return 0, false
	}
	return *c.dictionary.refs.At(int32(word)), true
}

func fold(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return high ^ low
}

const spread = 0x9e3779b97f4a7c15

func (k *Keys) hashOne(word uint64) uint64 { return fold(word^k.seeds[0], spread) * spread }

func (k *Keys) hash(hashes []uint64, words [][]uint64) {
	if len(words)%2 == 1 {
		for i, word := range words[0][:len(hashes)] {
			hashes[i] = k.hashOne(word)
		}
		words = words[1:]
	} else {
		clear(hashes)
	}
	for s0, s1 := k.seeds[0], k.seeds[1]; len(words) > 0; words = words[2:] {
		a, b := words[0][:len(hashes)], words[1][:len(hashes)]
		for i, hash := range hashes {
			hashes[i] = fold(a[i]^s0^hash, b[i]^s1) * spread
		}
	}
}

// reserve makes room for some more keys, and chooses between the array and the hash table.
func (k *Keys) reserve(words [][]uint64, rows int) {
	if k.width > 1 {
		k.slots.reserve(k.n + rows)
		return
	}
	least, most := k.least, k.most
	for _, word := range words[0][:rows] {
		least, most = min(least, int64(word)), max(most, int64(word))
	}
	falling := least < k.least
	k.least, k.most = least, most
	if size := uint64(len(k.dense)); uint64(least)-k.base < size && uint64(most)-k.base < size && uint64(most-least) < size || !k.slots.full(k.n+rows) {
		return
	}
	if span := uint64(most - least); span < uint64(max(denseFactor*(k.n+rows), denseFloor)) {
		k.makeDense(int(span)+1, falling)
		return
	}
	wasDense := k.dense != nil
	k.slots.reserve(k.n + rows)
	if k.dense = nil; wasDense {
		for number := range k.n {
			k.slots.place(slotOf(k.hashOne(k.word(int32(number), 0)), number))
		}
	}
}

// makeDense leaves room to grow into, and most of it on the side where the keys have just grown.
func (k *Keys) makeDense(span int, falling bool) {
	below, above := span/16, span
	if falling && k.n > 0 {
		below, above = span/2, span/4
	}
	k.slots, k.base = slots{}, uint64(k.least)-uint64(below)
	k.dense = memory.Huge[int32](below+span+above, below+span+above)
	for number := range int32(k.n) {
		k.dense[*k.words.At(number)-k.base] = number + 1
	}
}
