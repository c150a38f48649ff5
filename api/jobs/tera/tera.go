// Package tera holds the jobs of the sort benchmark. Its records are those of gensort and Hadoop's
// TeraGen: 100 bytes, of which the first 10 are the key.
package tera

import (
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/p2pmr/p2pmr/api/mr"
)

const (
	maxRows = 1e14
	// readSize is a whole number of records.
	readSize = 2560 * recordSize
)

// Gen writes as many records as its argument says.
func Gen(j *mr.Job) {
	given := strings.Join(j.Args(), " ")
	rows, err := strconv.ParseUint(given, 10, 64)
	if err != nil || rows > maxRows {
		j.Fail(fmt.Errorf("teragen cannot make %q rows; give a whole number up to 10^14, such as 10000000 for 1 GB", given))
	}
	g, sum := newGenerator(), checksumCounter(j)
	mr.Map(mr.Numbers(j, int64(rows), recordSize), func(row int64, _ mr.None, out *mr.Out[[]byte, mr.None]) {
		record := g.row(row)
		sum.Add(int64(checksum(record)))
		out.Emit(record, mr.None{})
	}).WriteRaw(j.Output())
}

// checksumCounter has the low 64 bits of the checksum.
func checksumCounter(j *mr.Job) *mr.Counter { return j.Counter("tera", "checksum") }

// Sort sorts records across the parts. The rest of a record breaks a tie of keys.
func Sort(j *mr.Job) {
	buffer := make([]byte, readSize)
	records := mr.Ranges(j.Input(), func(file mr.File, out *mr.Out[[]byte, mr.None]) error {
		return eachRecord(j, file, buffer, func(_ int64, record []byte) { out.Emit(record, mr.None{}) })
	})
	mr.Sort(records).WriteRaw(j.Output())
}

var compressedName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\.(gz|deflate|bz2|zst|snappy|lz4)$`) })

// eachRecord reads the records that begin in a share. It never guesses from a file's first bytes,
// since some random keys begin as compressed data does.
func eachRecord(j *mr.Job, file mr.File, buffer []byte, each func(offset int64, record []byte)) error {
	if compressedName().MatchString(file.Path) {
		j.Reject(file.Path, "is compressed; unpack it, or write it without --compress")
	}
	if file.Size()%recordSize != 0 {
		j.Reject(file.Path, fmt.Sprintf("has %d bytes, which is no whole number of records of %d; give what teragen or terasort wrote", file.Size(), recordSize))
	}
	at, end := roundUp(file.Start), roundUp(file.End)
	share := io.NewSectionReader(file, at, end-at)
	for at < end {
		chunk := buffer[:min(int64(len(buffer)), end-at)]
		if _, err := io.ReadFull(share, chunk); err != nil {
			return err
		}
		for ; len(chunk) > 0; chunk, at = chunk[recordSize:], at+recordSize {
			each(at, chunk[:recordSize:recordSize])
		}
	}
	return nil
}

func roundUp(offset int64) int64 { return (offset + recordSize - 1) / recordSize * recordSize }
