package parquet

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"math"
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/api/query/vec"
)

const (
	// A dictionary is given up past dictionaryBytes, or when half of a page's first trialValues or more are new,
	// or if no value comes twice in the first page, which in a wide table is short.
	dictionaryBytes = 512 << 10
	trialValues     = 16 << 10
	// longestStatistic keeps long strings out of headers and footers.
	longestStatistic = 512
)

// leafWriter holds the entries of a leaf's open page, and the finished pages of its chunk.
type leafWriter struct {
	stored
	path     []string
	def, rep uint8
	one      *vec.Vector

	defs, reps []uint8
	plain      []byte
	present    int

	pages             []byte
	entries, unpacked int64
	stats             statistics
	codes             map[string]int32
	dictionary        []byte
	// coded is the number of the dictionary's values that pages use.
	coded   int
	givenUp bool
}

func (l *leafWriter) reset() {
	l.pages, l.dictionary, l.entries, l.unpacked, l.stats, l.coded, l.givenUp = l.pages[:0], l.dictionary[:0], 0, 0, statistics{}, 0, false
	l.codes = nil // a wide table could not keep one for each column
}

func (l *leafWriter) addLevels(def, rep uint8) {
	if l.defs = append(l.defs, def); l.rep > 0 {
		l.reps = append(l.reps, rep)
	}
}

func (l *leafWriter) addValue(v *vec.Vector, row int) {
	le := binary.LittleEndian
	switch l.present++; l.physical {
	case meta.Boolean:
		l.plain = append(l.plain, byte(v.Ints[row]))
	case meta.Int32:
		l.plain = le.AppendUint32(l.plain, uint32(v.Ints[row]))
	case meta.Int64:
		l.plain = le.AppendUint64(l.plain, uint64(v.Ints[row]))
	case meta.Int96:
		days, nanos := types.SplitDay(v.Wide(row))
		l.plain = le.AppendUint32(le.AppendUint64(l.plain, uint64(nanos)), uint32(days+julianEpoch))
	case meta.Float:
		l.plain = le.AppendUint32(l.plain, math.Float32bits(float32(v.Floats[row])))
	case meta.Double:
		l.plain = le.AppendUint64(l.plain, math.Float64bits(v.Floats[row]))
	case meta.ByteArray:
		l.plain = append(le.AppendUint32(l.plain, uint32(len(v.Strings[row]))), v.Strings[row]...)
	case meta.FixedLenByteArray:
		var all [16]byte
		binary.BigEndian.PutUint64(all[:], uint64(v.Wide(row).High))
		binary.BigEndian.PutUint64(all[8:], uint64(v.Ints[row]))
		l.plain = append(l.plain, all[16-l.width:]...)
	}
}

// compare orders plain values.
func (s stored) compare(a, b []byte) int {
	le := binary.LittleEndian
	switch s.physical {
	case meta.Int32:
		return cmp.Compare(int32(le.Uint32(a)), int32(le.Uint32(b)))
	case meta.Int64:
		return cmp.Compare(int64(le.Uint64(a)), int64(le.Uint64(b)))
	case meta.Float:
		return cmp.Compare(math.Float32frombits(le.Uint32(a)), math.Float32frombits(le.Uint32(b)))
	case meta.Double:
		return cmp.Compare(math.Float64frombits(le.Uint64(a)), math.Float64frombits(le.Uint64(b)))
	case meta.FixedLenByteArray:
		return cmp.Or(cmp.Compare(int8(a[0]), int8(b[0])), bytes.Compare(a, b))
	default:
		return bytes.Compare(a, b)
	}
}

type statistics struct {
	least, most []byte
	nulls       int64
}

func (st *statistics) add(s stored, value []byte) {
	if st.least == nil {
		st.least, st.most = value, value
	} else if s.compare(value, st.least) < 0 {
		st.least = value
	} else if s.compare(value, st.most) > 0 {
		st.most = value
	}
}

func (st *statistics) export(s stored) meta.Statistics {
	out := meta.Statistics{NullCount: st.nulls}
	if len(st.least) == 0 || s.physical == meta.Int96 || max(len(st.least), len(st.most)) > longestStatistic {
		return out
	}
	if s.physical == meta.Float || s.physical == meta.Double {
		// compare makes NaN the least. A zero would have to be of both signs.
		v := vec.New(s.native, 2)
		if s.decode(&plain{data: slices.Concat(st.least, st.most)}, vec.All(2), v); math.IsNaN(v.Floats[0]) || slices.Contains(v.Floats, 0) {
			return out
		}
	}
	out.MinValue, out.MaxValue = st.least, st.most
	return out
}

// pager encodes pages, with buffers that all leaves share.
type pager struct {
	packer
	values        plain
	codes         []int32
	body, scratch []byte
}

// encode finds the codes of the page's values, unless a dictionary does not pay.
func (p *pager) encode(l *leafWriter) bool {
	if l.givenUp || l.physical == meta.Boolean || l.present == 0 {
		return false
	} else if l.codes == nil {
		l.codes = map[string]int32{}
	}
	size := len(l.dictionary)
	p.codes = vec.Sized(p.codes, l.present)
	for i := range p.codes {
		value := p.values.at(int32(i), l.width)
		code, known := l.codes[string(value)]
		if !known {
			if code = int32(len(l.codes)); len(l.dictionary)+len(value) > dictionaryBytes || i >= trialValues && 2*(int(code)-l.coded) > i {
				l.givenUp, l.dictionary = true, l.dictionary[:size]
				return false
			} else if l.width == 0 {
				l.dictionary = binary.LittleEndian.AppendUint32(l.dictionary, uint32(len(value)))
			}
			l.codes[string(value)], l.dictionary = code, append(l.dictionary, value...)
		}
		p.codes[i] = code
	}
	if l.coded == 0 && len(l.codes) == l.present {
		l.givenUp, l.dictionary = true, l.dictionary[:0]
		return false
	}
	l.coded = len(l.codes)
	return true
}

func (p *pager) addLevels(levels []uint8, most uint8) (err error) {
	if most > 0 {
		p.scratch, err = (&rle.Encoding{BitWidth: bits.Len8(most)}).EncodeLevels(p.scratch[:0], levels)
		p.body = append(binary.LittleEndian.AppendUint32(p.body, uint32(len(p.scratch))), p.scratch...)
	}
	return err
}

func (p *pager) endPage(l *leafWriter) (err error) {
	if len(l.defs) == 0 {
		return nil
	} else if len(l.plain) > maxPage/2 {
		return expr.Failf("the values of column %s are too long for a page of Parquet, which holds %d MiB", l.path[0], maxPage/2>>20)
	}
	p.values.cut(l.plain, l.width, l.present)
	stats := statistics{nulls: int64(len(l.defs) - l.present)}
	for i := range int32(l.present) {
		stats.add(l.stored, p.values.at(i, l.width))
	}
	if l.stats.nulls += stats.nulls; l.present > 0 {
		l.stats.add(l.stored, bytes.Clone(stats.least))
		l.stats.add(l.stored, bytes.Clone(stats.most))
	}
	h := meta.DataPageHeader{NumValues: int32(len(l.defs)), DefinitionLevelEncoding: meta.RLE, RepetitionLevelEncoding: meta.RLE, Statistics: stats.export(l.stored)}
	p.body = p.body[:0]
	if err := cmp.Or(p.addLevels(l.reps, l.rep), p.addLevels(l.defs, l.def)); err != nil {
		return err
	}
	switch start := len(p.body); {
	case p.encode(l):
		if p.scratch, err = new(rle.DictionaryEncoding).EncodeInt32(p.scratch[:0], p.codes); err != nil {
			return err
		}
		h.Encoding, p.body = plainDictionary, append(p.body, p.scratch...)
	case l.physical == meta.Boolean:
		p.body = append(p.body, make([]byte, (l.present+7)/8)...)
		for i, bit := range l.plain {
			p.body[start+i/8] |= bit << (i % 8)
		}
	default:
		p.body = append(p.body, l.plain...)
	}
	l.pages, err = p.appendPage(l.pages, l, meta.PageHeader{Type: meta.DataPage, DataPageHeader: thrift.New(h)}, p.body)
	l.entries += int64(len(l.defs))
	l.defs, l.reps, l.plain, l.present = l.defs[:0], l.reps[:0], l.plain[:0], 0
	return err
}

func (p *pager) appendPage(dst []byte, l *leafWriter, h meta.PageHeader, body []byte) ([]byte, error) {
	packed, err := p.pack(body)
	if err != nil {
		return dst, err
	}
	h.UncompressedPageSize, h.CompressedPageSize, h.CRC = int32(len(body)), int32(len(packed)), int32(crc32.ChecksumIEEE(packed))
	header, err := thrift.Marshal(&compact, &h)
	l.unpacked += int64(len(header) + len(body))
	return append(append(dst, header...), packed...), err
}

// endChunk returns the page of the dictionary, which goes at an offset and before the leaf's pages.
func (p *pager) endChunk(l *leafWriter, at int64) (dictionary []byte, m meta.ColumnMetaData, err error) {
	m = meta.ColumnMetaData{Type: l.physical, PathInSchema: l.path, Codec: p.codec, Encoding: []meta.Encoding{meta.Plain, meta.RLE}}
	if err = p.endPage(l); err == nil && l.coded > 0 {
		h := meta.DictionaryPageHeader{NumValues: int32(l.coded), Encoding: plainDictionary}
		dictionary, err = p.appendPage(nil, l, meta.PageHeader{Type: meta.DictionaryPage, DictionaryPageHeader: thrift.New(h)}, l.dictionary)
		m.DictionaryPageOffset, m.Encoding = at, append(m.Encoding, plainDictionary)
	}
	m.NumValues, m.Statistics, m.DataPageOffset = l.entries, l.stats.export(l.stored), at+int64(len(dictionary))
	m.TotalUncompressedSize, m.TotalCompressedSize = l.unpacked, int64(len(dictionary)+len(l.pages))
	return dictionary, m, err
}
