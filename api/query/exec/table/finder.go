package table

import "github.com/p2pmr/p2pmr/api/query/vec"

// Finder looks keys up in a table, a batch at a time. Many may Find in one table at once, if none adds.
type Finder struct {
	keys *Keys
	// words has a slice for each word of a key.
	words         [][]uint64
	hashes, homes []uint64
	numbers, runs []int32
	guesses, odd  []int32
	texts, found  []string
	spelled       []byte
	arena         vec.Arena
}

// Add returns the number of each row's key in a table, which gets those that it lacks. The numbers
// are borrowed until the next call. With no columns, all rows have one key.
func (f *Finder) Add(k *Keys, columns []*vec.Vector, rows int) []int32 {
	if k.columns == nil {
		k.lay(columns)
	}
	return f.look(k, columns, rows, true)
}

// Find is like Add, but gives -1 for a key that the table lacks.
func (f *Finder) Find(k *Keys, columns []*vec.Vector, rows int) []int32 {
	if k.n > 0 {
		return f.look(k, columns, rows, false)
	}
	f.numbers = vec.Sized(f.numbers, rows)
	for i := range f.numbers {
		f.numbers[i] = -1
	}
	return f.numbers
}

func (f *Finder) look(k *Keys, columns []*vec.Vector, rows int, add bool) []int32 {
	f.keys, f.numbers = k, vec.Sized(f.numbers, rows)
	if k.width == 0 {
		if clear(f.numbers); add {
			k.n = 1
		}
		return f.numbers
	}
	f.words, f.guesses = vec.Sized(f.words, k.width), vec.Sized(f.guesses, rows)
	f.hashes, f.homes = vec.Sized(f.hashes, rows), vec.Sized(f.homes, rows)
	for i := range f.words {
		f.words[i] = vec.Sized(f.words[i], rows)
	}
	for i, v := range columns {
		f.encode(&k.columns[i], v, add)
	}
	if add {
		k.reserve(f.words, rows)
	}
	switch {
	case k.dense != nil:
		f.index(add)
	case len(k.slots.all) > cachedSlots && f.clustered():
		f.probe(f.guesses[:f.squeeze()], add)
		for i, run := range f.runs {
			f.numbers[i] = f.guesses[run]
		}
	default:
		f.probe(f.numbers, add)
	}
	return f.numbers
}

func (f *Finder) index(add bool) {
	k := f.keys
	dense, base, words, numbers := k.dense, k.base, f.words[0], f.numbers
	for i, word := range words[:len(numbers)] {
		number := int32(0)
		if at := word - base; at < uint64(len(dense)) {
			number = dense[at]
		}
		numbers[i] = number - 1
	}
	if !add {
		return
	}
	for i, number := range numbers {
		if number < 0 {
			entry := &dense[words[i]-base]
			if *entry == 0 {
				k.words.Push(words[i])
				k.n++
				*entry = int32(k.n)
			}
			numbers[i] = *entry - 1
		}
	}
}

func (f *Finder) sameRows(a, b int) bool {
	for _, words := range f.words {
		if words[a] != words[b] {
			return false
		}
	}
	return true
}

// clustered reports whether most of the first rows repeat the key before them.
func (f *Finder) clustered() bool {
	sample, repeats := min(len(f.numbers), 64), 0
	for i := 1; i < sample; i++ {
		if f.sameRows(i-1, i) {
			repeats++
		}
	}
	return 2*repeats > sample
}

// squeeze leaves one key of each run of equal ones, and returns how many that is.
func (f *Finder) squeeze() int {
	f.runs = vec.Sized(f.runs, len(f.numbers))
	last := 0
	for i := range f.runs {
		if !f.sameRows(last, i) {
			last++
			for _, words := range f.words {
				words[last] = words[i]
			}
		}
		f.runs[i] = int32(last)
	}
	return last + 1
}

// probe guesses all numbers by their hashes, and only then looks at keys, so that cache misses overlap.
func (f *Finder) probe(numbers []int32, add bool) {
	k, hashes, doubtful := f.keys, f.hashes[:len(numbers)], f.odd[:0]
	k.hash(hashes, f.words)
	k.slots.guess(hashes, numbers, f.homes)
	switch a, b := f.words[0][:len(numbers)], f.words[k.width-1][:len(numbers)]; k.width {
	case 1:
		for i, n := range numbers {
			if n < 0 && add || n >= 0 && *k.words.At(n) != a[i] {
				doubtful = append(doubtful, int32(i))
			}
		}
	case 2:
		for i, n := range numbers {
			if n < 0 && add || n >= 0 && (*k.words.At(2 * n)^a[i])|(*k.words.At(2*n + 1)^b[i]) != 0 {
				doubtful = append(doubtful, int32(i))
			}
		}
	default:
		for i, n := range numbers {
			if n < 0 && add || n >= 0 && !f.has(n, int32(i)) {
				doubtful = append(doubtful, int32(i))
			}
		}
	}
	for _, row := range doubtful {
		numbers[row] = f.settle(row, add)
	}
	f.odd = doubtful
}

func (f *Finder) has(number, row int32) bool {
	for i, words := range f.words {
		if f.keys.word(number, i) != words[row] {
			return false
		}
	}
	return true
}

func (f *Finder) settle(row int32, add bool) int32 {
	k, hash := f.keys, f.hashes[row]
	s := &k.slots
	at := s.home(hash)
	for ; s.all[at] != 0; at = s.next(at) {
		if slot := s.all[at]; (slot^hash)>>32 == 0 && f.has(int32(slot)-1, row) {
			return int32(slot) - 1
		}
	}
	if !add {
		return -1
	}
	s.all[at] = slotOf(hash, k.n)
	for _, words := range f.words {
		k.words.Push(words[row])
	}
	k.n++
	return int32(k.n - 1)
}
