package wire

import (
	"encoding/binary"
	"math"
	"strings"

	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/api/query/vec"
)

func appendString(dst []byte, s string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(s))), s...)
}

func appendWide(dst []byte, n types.Int128) []byte {
	return binary.AppendVarint(binary.AppendVarint(dst, n.High), int64(n.Low))
}

func appendValues(dst []byte, values []types.Value) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(values)))
	for _, value := range values {
		dst = appendValue(dst, value)
	}
	return dst
}

// appendValue starts with the value's kind, so that it serves Any too.
func appendValue(dst []byte, value types.Value) []byte {
	tag := func(k types.Kind) []byte { return append(dst, byte(k)) }
	switch x := value.(type) {
	case bool:
		if x {
			return append(tag(types.Boolean), 1)
		}
		return append(tag(types.Boolean), 0)
	case int64:
		return binary.AppendVarint(tag(types.BigInt), x)
	case types.Dec:
		return append(appendWide(tag(types.Decimal), x.Digits), byte(x.Scale))
	case float32:
		return binary.LittleEndian.AppendUint64(tag(types.Float), math.Float64bits(float64(x)))
	case float64:
		return binary.LittleEndian.AppendUint64(tag(types.Double), math.Float64bits(x))
	case string:
		return appendString(tag(types.String), x)
	case types.Bytes:
		return appendString(tag(types.Binary), string(x))
	case types.Day:
		return binary.AppendVarint(tag(types.Date), int64(x))
	case types.Instant:
		return appendWide(tag(types.Timestamp), types.Int128(x))
	case types.Months:
		return binary.AppendVarint(tag(types.YearMonth), int64(x))
	case types.Nanos:
		return appendWide(tag(types.DayTime), types.Int128(x))
	case types.List:
		return appendValues(tag(types.Array), x)
	case types.Tuple:
		return appendValues(tag(types.Struct), x)
	case types.Entries:
		return appendValues(appendValues(tag(types.Map), x.Keys), x.Values)
	}
	return tag(types.Void)
}

// reader gives zeros once it has met bytes that make no sense.
type reader struct {
	data []byte
	at   int
	bad  bool
}

func (r *reader) end() error {
	if r.bad || r.at != len(r.data) {
		return ErrDamaged
	}
	return nil
}

func (r *reader) take(n uint64) []byte {
	if n > uint64(len(r.data)-r.at) {
		r.bad = true
		return nil
	}
	r.at += int(n)
	return r.data[r.at-int(n) : r.at]
}

func (r *reader) byte() byte {
	if b := r.take(1); b != nil {
		return b[0]
	}
	return 0
}

func (r *reader) word() uint64 {
	if b := r.take(8); b != nil {
		return binary.LittleEndian.Uint64(b)
	}
	return 0
}

func (r *reader) uvarint() uint64 {
	n, size := binary.Uvarint(r.data[r.at:])
	r.bad = r.bad || size <= 0
	r.at += max(size, 0)
	return n
}

func (r *reader) varint() int64 {
	n := r.uvarint()
	return int64(n>>1) ^ -int64(n&1)
}

func (r *reader) wide() types.Int128 { return types.Int128{High: r.varint(), Low: uint64(r.varint())} }

func (r *reader) string() string { return vec.Borrow(r.take(r.uvarint())) }

func (r *reader) values() []types.Value {
	n := r.uvarint()
	if r.bad = r.bad || n > uint64(len(r.data)-r.at); r.bad {
		return nil
	}
	values := make([]types.Value, n)
	for i := range values {
		values[i] = r.value()
	}
	return values
}

func (r *reader) value() types.Value {
	switch types.Kind(r.byte()) {
	case types.Void:
	case types.Boolean:
		return r.byte() != 0
	case types.BigInt:
		return r.varint()
	case types.Decimal:
		return types.Dec{Digits: r.wide(), Scale: int(r.byte())}
	case types.Float:
		return float32(math.Float64frombits(r.word()))
	case types.Double:
		return math.Float64frombits(r.word())
	case types.String:
		return strings.Clone(r.string())
	case types.Binary:
		return types.Bytes(strings.Clone(r.string()))
	case types.Date:
		return types.Day(r.varint())
	case types.Timestamp:
		return types.Instant(r.wide())
	case types.YearMonth:
		return types.Months(r.varint())
	case types.DayTime:
		return types.Nanos(r.wide())
	case types.Array:
		return types.List(r.values())
	case types.Struct:
		return types.Tuple(r.values())
	case types.Map:
		return types.Entries{Keys: r.values(), Values: r.values()}
	default:
		r.bad = true
	}
	return nil
}
