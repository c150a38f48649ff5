package parquet

import (
	"encoding/binary"
	"math"
	"unsafe"

	meta "github.com/parquet-go/parquet-go/format"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/api/query/vec"
)

// julianEpoch is the Julian day of 1970-01-01.
const julianEpoch = 2440588

// plain is values in the PLAIN encoding.
type plain struct {
	data []byte
	// starts has, for byte arrays, where each value's length is, and last where they end.
	starts []uint32
}

// cut makes p the first n values of data, and returns the rest.
func (p *plain) cut(data []byte, width, n int) (rest []byte, ok bool) {
	if n < 0 || n > len(data)/max(width, 1) {
		return nil, false
	} else if p.data = data; width > 0 {
		return data[n*width:], true
	}
	p.starts = vec.Sized(p.starts, n+1)
	at := 0
	for i := range p.starts[:n] {
		if at+4 > len(data) {
			return nil, false
		}
		p.starts[i] = uint32(at)
		at += 4 + int(binary.LittleEndian.Uint32(data[at:]))
	}
	p.starts[n] = uint32(at)
	return data[min(at, len(data)):], at <= len(data)
}

func (p *plain) at(i int32, width int) []byte {
	if width > 0 {
		return p.data[int(i)*width:][:width]
	}
	return p.data[p.starts[i]+4 : p.starts[i+1]]
}

// decode sets to, which has the layout of the native type, to some of the values.
func (s stored) decode(p *plain, picks []int32, to *vec.Vector) {
	data := p.data
	switch {
	case s.physical == meta.Boolean:
		for i, pick := range picks {
			to.Ints[i] = int64(data[pick] & 1)
		}
	case s.physical == meta.Int32:
		ints, mask := to.Ints[:len(picks)], int64(-1)
		if s.unsigned {
			mask = math.MaxUint32
		}
		for i, pick := range picks {
			at := int(pick) * 4
			ints[i] = int64(int32(binary.LittleEndian.Uint32(data[at:at+4]))) & mask
		}
	case s.physical == meta.Int64:
		s.decode64(data, picks, to)
	case s.physical == meta.Int96:
		for i, pick := range picks {
			value := p.at(pick, 12)
			to.SetWide(i, types.JoinDay(int64(int32(binary.LittleEndian.Uint32(value[8:])))-julianEpoch, int64(binary.LittleEndian.Uint64(value))))
		}
	case s.physical == meta.Float:
		for i, pick := range picks {
			to.Floats[i] = float64(math.Float32frombits(binary.LittleEndian.Uint32(data[int(pick)*4:])))
		}
	case s.physical == meta.Double:
		floats := to.Floats[:len(picks)]
		for i, pick := range picks {
			at := int(pick) * 8
			floats[i] = math.Float64frombits(binary.LittleEndian.Uint64(data[at : at+8]))
		}
	case s.native.Kind == types.Decimal && s.width > 0 && s.width <= 8:
		for i, pick := range picks {
			at := int(pick) * s.width
			to.Ints[i] = int64(binary.BigEndian.Uint64(data[at:at+8])) >> (64 - 8*s.width) // the padding is there
		}
	case s.native.Kind == types.Decimal:
		for i, pick := range picks {
			to.SetWide(i, bigEndian(p.at(pick, s.width)))
		}
	default:
		for i, pick := range picks {
			to.Strings[i] = vec.Borrow(p.at(pick, s.width))
		}
	}
}

func (s stored) decode64(data []byte, picks []int32, to *vec.Vector) {
	ints := to.Ints[:len(picks)]
	if len(picks) > 0 && len(picks) <= vec.Size && &picks[0] == &vec.All(1)[0] && binary.NativeEndian.Uint16([]byte{1, 0}) == 1 {
		copy(unsafe.Slice((*byte)(unsafe.Pointer(&ints[0])), 8*len(ints)), data)
	} else {
		for i, pick := range picks {
			at := int(pick) * 8
			ints[i] = int64(binary.LittleEndian.Uint64(data[at : at+8]))
		}
	}
	if s.unit > 1 {
		for i, n := range ints {
			to.SetWide(i, types.Product(n, int64(s.unit)))
		}
	} else if s.unsigned {
		for i, n := range ints {
			to.SetWide(i, types.Int128{Low: uint64(n)})
		}
	}
}

func bigEndian(data []byte) (n types.Int128) {
	if len(data) > 0 {
		n = types.Wide(int64(int8(data[0])) >> 7)
	}
	for _, b := range data {
		n = types.Int128{High: n.High<<8 | int64(n.Low>>56), Low: n.Low<<8 | uint64(b)}
	}
	return n
}

// reading turns what a leaf stores into the type that the table declares. What does not fit becomes NULL.
type reading struct {
	stored
	wanted *types.Type
	// cast is nil if the values can be taken as they are.
	cast *expr.Evaluator
	raw  *vec.Batch
}

func newReading(s stored, wanted *types.Type, env *expr.Env) (*reading, error) {
	r := &reading{stored: s, wanted: wanted}
	switch from, to := s.native.Kind, wanted.Kind; {
	case from.Integer() && to.Integer(), from == types.Int && to == types.Date, from == types.Float && to == types.Double:
	case vec.LayoutOf(from) == vec.Strings && vec.LayoutOf(to) == vec.Strings:
	case from == to && s.native.Scale == wanted.Scale && s.native.Precision <= wanted.Precision:
	default:
		e, err := expr.CastTo(expr.Ref(0, s.native), wanted)
		if err != nil {
			return nil, err
		}
		r.raw = vec.NewBatch([]*types.Type{s.native})
		r.cast, err = expr.Compile(e, []int{0}, env)
		return r, err
	}
	return r, nil
}

// read sets to, which has been Reset, to at most vec.Size of the values.
func (r *reading) read(p *plain, picks []int32, to *vec.Vector) error {
	if r.cast != nil {
		r.raw.Reset(len(picks))
		r.decode(p, picks, r.raw.Columns[0])
		cast, err := r.cast.Eval(r.raw)
		if err == nil {
			to.Gather(cast, vec.All(len(picks)))
		}
		return err
	}
	r.decode(p, picks, to)
	if kind := r.wanted.Kind; kind.Integer() && kind < r.native.Kind {
		for i, n := range to.Ints {
			if kind.Wrap(n) != n {
				to.SetNull(i)
			}
		}
	} else if kind == types.Varchar || kind == types.Char {
		for i, text := range to.Strings {
			to.Strings[i] = r.wanted.Clip(text)
		}
	}
	return nil
}

// value returns one of the values as the file has it.
func (s stored) value(p *plain, pick int32) types.Value {
	v := vec.New(s.native, 1)
	s.decode(p, []int32{pick}, v)
	return v.Value(0)
}
