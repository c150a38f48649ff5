package parquet

import (
	"hash/crc32"
	"math/bits"

	meta "github.com/parquet-go/parquet-go/format"

	"github.com/p2pmr/p2pmr/api/query/vec"
)

const (
	// readAhead is how much a column reads beyond what is needed now, unless all together would then read more than allAhead.
	readAhead, allAhead = 128 << 10, 32 << 20
	// maxHeader bounds a page's header, which may hold long statistics.
	maxHeader = 16 << 20
)

// buffers outlast a file.
type buffers struct {
	window, unpacked, transcoded, dictionaryData []byte
	defs, reps, codes, places, picks             []int32
	values, entries                              plain
	// dictionary has a NULL after its values. bare is the values alone.
	dictionary, bare vec.Vector
}

// chunk reads the pages of one leaf in a row group. A page is unpacked only when its values are asked for.
type chunk struct {
	*reading
	*buffers
	file    *file
	element *element
	codec   meta.CompressionCodec
	// next is the offset of the next header, and windowAt that of the window.
	next, end, windowAt int64
	ahead               int

	page page
	// left is how many entries of the page lie after those at hand. behind is how many before them were passed over unread.
	left, behind int
	open, coded  bool
	defRuns      runs
	repRuns      runs
	codeRuns     runs
	rest         []byte

	// dictionaryPage is yet to be read if its size is not 0. version counts those that were.
	dictionaryPage page
	hasDictionary  bool
	version        *int
	ownVersion     int

	// Of the entries at hand: how many there are, how many have a value, and whether they are decoded.
	count, present int
	ready          bool
}

type page struct {
	meta.PageHeader
	at int64
}

func (c *chunk) damaged(what string) error {
	return c.file.damaged("column " + c.element.Name + ": " + what)
}

// chunkStart returns the offset of a chunk's first page.
func chunkStart(m *meta.ColumnMetaData) int64 {
	if at := m.DictionaryPageOffset; at > 0 && (at < m.DataPageOffset || m.DataPageOffset == 0) {
		return at
	}
	return m.DataPageOffset
}

func (c *chunk) start(group *meta.RowGroup, chunks int) error {
	c.ahead = min(readAhead, allAhead/chunks)
	column := &group.Columns[c.element.index]
	m := &column.MetaData
	c.codec, c.next, c.window = m.Codec, chunkStart(m), c.window[:0]
	c.end, c.left, c.count, c.dictionaryPage, c.hasDictionary = c.next+m.TotalCompressedSize, 0, 0, page{}, false
	switch {
	case column.FilePath != "" || column.CryptoMetadata.Value != nil:
		return c.file.problem("has column %s encrypted or in another file, which cannot be read; write it again plainly", c.element.Name)
	case !readable(c.codec):
		return c.file.problem("is compressed with %s, which cannot be read; write it again with snappy, gzip, zstd or lz4", c.codec)
	case c.next < 0 || c.end < c.next || c.end > c.file.size:
		return c.damaged("it lies outside the file")
	}
	return nil
}

// bytesAt returns at least n bytes of the chunk. What it returned before is void.
func (c *chunk) bytesAt(at int64, n int) ([]byte, error) {
	held := c.window[:0]
	if from := at - c.windowAt; from >= 0 && from <= int64(len(c.window)) {
		if held = c.window[from:]; len(held) >= n {
			return held, nil
		}
	}
	c.window, c.windowAt = room(c.window, int(min(int64(n+c.ahead), c.end-at))), at
	kept := copy(c.window, held)
	err := c.file.fill(c.window[kept:], at+int64(kept))
	if err != nil {
		c.window = c.window[:0]
	}
	return c.window, err
}

func (c *chunk) header() (p page, _ error) {
	for want := int64(256); ; want *= 16 {
		data, err := c.bytesAt(c.next, int(min(want, c.end-c.next)))
		if err != nil {
			return p, err
		}
		size, err := unmarshal(data, &p.PageHeader)
		if err == nil {
			if most := max(p.CompressedPageSize, p.UncompressedPageSize); most > maxPage {
				return p, c.file.problem("has a page of %d bytes in column %s, and the limit is %d MiB; write it again with smaller pages", most, c.element.Name, maxPage>>20)
			}
			p.at = c.next + int64(size)
			if c.next = p.at + int64(p.CompressedPageSize); p.CompressedPageSize >= 0 && c.next <= c.end {
				return p, nil
			}
		}
		if err == nil || want >= min(c.end-c.next, maxHeader) {
			return p, c.damaged("a page's header is wrong")
		}
	}
}

// nextPage moves to a page with entries, if those of this one are used up. At the end, left stays 0.
func (c *chunk) nextPage() (err error) {
	for c.left == 0 && c.next < c.end {
		if c.page, err = c.header(); err != nil {
			return err
		}
		switch c.open, c.behind, c.count = false, 0, 0; c.page.Type {
		case meta.DictionaryPage:
			c.dictionaryPage = c.page
		case meta.DataPage:
			c.left = int(c.page.DataPageHeader.V.NumValues)
		case meta.DataPageV2:
			c.left = int(c.page.DataPageHeaderV2.V.NumValues)
		default:
		}
		if c.left < 0 {
			return c.damaged("a page's count is wrong")
		}
	}
	return nil
}

// take makes the next n entries of the page those at hand.
func (c *chunk) take(n int) {
	if !c.ready {
		c.behind += c.count
	}
	c.count, c.left, c.ready = n, c.left-n, false
}

func (c *chunk) body(p *page) ([]byte, error) {
	data, err := c.bytesAt(p.at, int(p.CompressedPageSize))
	if err != nil {
		return nil, err
	}
	if data = data[:p.CompressedPageSize]; p.CRC != 0 && crc32.ChecksumIEEE(data) != uint32(p.CRC) {
		return nil, c.damaged("a page fails its checksum")
	}
	return data, nil
}

func (c *chunk) openPage() error {
	encoding := c.page.DataPageHeader.V.Encoding
	if c.page.Type == meta.DataPageV2 {
		encoding = c.page.DataPageHeaderV2.V.Encoding
	}
	c.coded = encoding == plainDictionary || encoding == meta.RLEDictionary
	if c.coded || c.physical == meta.Boolean {
		if err := c.readDictionary(); err != nil {
			return err
		}
	}
	data, err := c.body(&c.page)
	if err != nil {
		return err
	}
	data, ok := c.cutLevels(data)
	switch {
	case !ok:
	case c.coded && len(data) == 0:
		c.codeRuns = runs{}
	case c.coded:
		c.codeRuns = runs{data: data[1:], width: int(data[0])}
	case c.physical == meta.Boolean && encoding == meta.Plain:
		c.coded, c.codeRuns = true, runs{packed: data, left: 8 * len(data), width: 1}
	case c.physical == meta.Boolean:
		data, _, _ = cutSized(data) // without them, no value can be read
		c.coded, c.codeRuns = true, runs{data: data, width: 1}
	case encoding == meta.Plain || len(data) == 0:
		c.rest = data
	default:
		c.transcoded, ok = toPlain(c.transcoded[:0], data, encoding, c.stored, c.behind+c.count+c.left)
		c.rest = c.transcoded
	}
	if c.open = ok; !ok {
		return c.damaged("a page in the encoding " + encoding.String() + " cannot be unpacked")
	}
	return nil
}

// cutLevels starts on the levels of a page, and returns its values unpacked.
func (c *chunk) cutLevels(data []byte) (values []byte, ok bool) {
	c.defRuns, c.repRuns = runs{width: bits.Len32(uint32(c.element.def))}, runs{width: bits.Len32(uint32(c.element.rep))}
	size := int(c.page.UncompressedPageSize)
	if c.page.Type == meta.DataPageV2 {
		h, codec := &c.page.DataPageHeaderV2.V, c.codec
		reps, defs := int(h.RepetitionLevelsByteLength), int(h.DefinitionLevelsByteLength)
		if reps < 0 || defs < 0 || reps+defs > len(data) {
			return nil, false
		} else if h.IsCompressed.Valid && !h.IsCompressed.V {
			codec = meta.Uncompressed
		}
		c.repRuns.data, c.defRuns.data = data[:reps], data[reps:reps+defs]
		values, err := unpack(codec, &c.unpacked, data[reps+defs:], size-reps-defs)
		return values, err == nil
	}
	values, err := unpack(c.codec, &c.unpacked, data, size)
	if ok = err == nil; ok && c.element.rep > 0 {
		c.repRuns.data, values, ok = cutSized(values)
		ok = ok && c.page.DataPageHeader.V.RepetitionLevelEncoding == meta.RLE
	}
	if ok && c.element.def > 0 {
		c.defRuns.data, values, ok = cutSized(values)
		ok = ok && c.page.DataPageHeader.V.DefinitionLevelEncoding == meta.RLE
	}
	return values, ok
}

// plainDictionary is what files of the format's first version, such as Hive's, call a dictionary.
const plainDictionary = meta.PlainDictionary //nolint:staticcheck // Those files are still read and written.
