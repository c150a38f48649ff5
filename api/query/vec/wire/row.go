package wire

import (
	"encoding/binary"
	"math"

	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/api/query/vec"
)

// AppendRow appends one row of a batch.
func AppendRow(dst []byte, b *vec.Batch, row int) []byte {
	for _, v := range b.Columns {
		if v.IsNull(row) {
			dst = append(dst, hasNulls)
			continue
		}
		switch v.Layout() {
		case vec.Ints, vec.Wides:
			if n, fits := v.Wide(row).Narrow(); fits {
				dst = binary.AppendVarint(append(dst, 0), n)
			} else {
				dst = appendWide(append(dst, hasHigh), v.Wide(row))
			}
		case vec.Floats:
			dst = binary.LittleEndian.AppendUint64(append(dst, 0), math.Float64bits(v.Floats[row]))
		case vec.Strings:
			dst = appendString(append(dst, 0), v.Strings[row])
		case vec.Boxes:
			dst = appendValue(append(dst, 0), v.Boxes[row])
		}
	}
	return dst
}

// ReadRow sets one row of a batch that has been Reset. Its strings borrow data.
func ReadRow(data []byte, into *vec.Batch, row int) error {
	r := reader{data: data}
	for _, v := range into.Columns {
		switch flags, layout := r.byte(), v.Layout(); {
		case flags == hasNulls:
			v.SetNull(row)
		case layout == vec.Strings:
			v.Strings[row] = r.string()
		case layout == vec.Floats:
			v.Floats[row] = math.Float64frombits(r.word())
		case layout == vec.Boxes:
			v.Boxes[row] = r.value()
		case flags == hasHigh:
			v.SetWide(row, r.wide())
		default:
			v.SetWide(row, types.Wide(r.varint()))
		}
	}
	return r.end()
}

// Rows turns rows that AppendRow has spelled into batches.
type Rows struct {
	// Batch is what To gets. It ends at vec.Size rows, or once they have Bytes bytes.
	Batch *vec.Batch
	Bytes int
	To    vec.Sink

	text []byte
	ends []int
}

// Add copies a row.
func (r *Rows) Add(row []byte) error {
	r.text = append(r.text, row...)
	if r.ends = append(r.ends, len(r.text)); len(r.ends) < vec.Size && len(r.text) < r.Bytes {
		return nil
	}
	return r.Flush()
}

// Flush gives the rows that are held, if there are any.
func (r *Rows) Flush() error {
	if len(r.ends) == 0 {
		return nil
	}
	r.Batch.Reset(len(r.ends))
	start := 0
	for row, end := range r.ends {
		if err := ReadRow(r.text[start:end], r.Batch, row); err != nil {
			return err
		}
		start = end
	}
	r.text, r.ends = r.text[:0], r.ends[:0]
	return r.To(r.Batch)
}
