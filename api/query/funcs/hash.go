package funcs

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/funcs/define"
	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/api/query/vec"
)

func init() {
	define.Lenient("hash", "any* > int", "(x, ...) - the hash by which version 1 shares rows among buckets", func(r *row) {
		r.SetInt(int64(hasher(1).row(r.Args, r.At)))
	})
	define.Lenient("murmur_hash", "any* > int", "(x, ...) - the hash by which version 2 shares rows among buckets", func(r *row) {
		r.SetInt(int64(hasher(2).row(r.Args, r.At)))
	})
	define.Lenient(expr.Bucket, "int int any* > int", "", func(r *row) {
		r.SetInt(int64(hasher(r.Int(0)).row(r.Args[2:], r.At)&math.MaxInt32) % max(1, r.Int(1)))
	})
}

// hasher is a bucketing version.
type hasher int

func (h hasher) row(columns []*vec.Vector, i int) (sum int32) {
	for _, v := range columns {
		switch k := v.Type.Kind; {
		case v.IsNull(i):
			sum *= 31
		case k.Integer():
			sum = 31*sum + h.integer(v.Ints[i], k)
		case k.Text():
			sum = 31*sum + h.text(v.Strings[i], k)
		default:
			sum = 31*sum + h.value(v.Value(i), v.Type)
		}
	}
	return sum
}

func fold(n uint64) int32 { return int32(n ^ n>>32) }

func (h hasher) integer(n int64, k types.Kind) int32 {
	if h == 2 && k != types.TinyInt {
		var data [8]byte
		binary.BigEndian.PutUint64(data[:], uint64(n))
		return murmur(string(data[8-k.Bits()/8:]))
	} else if k == types.BigInt {
		return fold(uint64(n))
	}
	return int32(n)
}

func (h hasher) text(s string, k types.Kind) (sum int32) {
	if h == 2 {
		return murmur(s)
	} else if k != types.String {
		sum = 1
	}
	for i := range len(s) {
		sum = 31*sum + int32(int8(s[i]))
	}
	return sum
}

func (h hasher) value(value types.Value, t *types.Type) (sum int32) {
	switch x := value.(type) {
	case bool:
		if x {
			return 1
		}
	case int64:
		if !t.Kind.Integer() {
			return h.integer(x, types.BigInt)
		}
		return h.integer(x, t.Kind)
	case types.Day:
		return h.integer(int64(x), types.Int)
	case types.Months:
		return h.integer(int64(x), types.Int)
	case float32:
		if sum = int32(math.Float32bits(x + 0)); h == 2 {
			return h.integer(int64(math.Float32bits(float32(sum))), types.Int)
		}
	case float64:
		n := math.Float64bits(x + 0)
		if h == 2 {
			n = math.Float64bits(float64(int64(n)))
		}
		return h.integer(int64(n), types.BigInt)
	case string:
		return h.text(x, t.Kind)
	case types.Bytes:
		return h.text(string(x), types.Binary)
	case types.Dec:
		return decimalHash(x.Trim())
	case types.Instant:
		seconds, nanos := types.SplitSecond(types.Int128(x))
		return fold(uint64(seconds<<30 | nanos))
	case types.Nanos:
		seconds, nanos := types.Int128(x).QuoRem(types.Wide(types.NanosPerSecond))
		return (17*37+fold(seconds.Low))*37 + int32(nanos.Low)
	case types.List:
		for _, elem := range x {
			sum = 31*sum + h.value(elem, part(t.Elem))
		}
	case types.Tuple:
		for i, field := range x {
			sum = 31*sum + h.value(field, t.FieldAt(i).Type)
		}
	case types.Entries:
		for i, key := range x.Keys {
			sum += h.value(key, part(t.Key)) ^ h.value(x.Values[i], part(t.Elem))
		}
	}
	return sum
}

// part returns the type of a part of a value, of which a value of type Any has none.
func part(t *types.Type) *types.Type {
	if t == nil {
		return types.Of(types.Any)
	}
	return t
}

// decimalHash is that of Java's BigDecimal.
func decimalHash(d types.Dec) (sum int32) {
	n := d.Digits.Abs()
	for _, word := range [...]int32{int32(n.High >> 32), int32(n.High), int32(n.Low >> 32), int32(n.Low)} {
		sum = 31*sum + word
	}
	return 31*sum*int32(d.Digits.Sign()) + int32(d.Scale)
}

// murmur is Murmur3 as Hive has it: the bytes of the tail are taken as signed, so no library's will do.
func murmur(s string) int32 {
	mix := func(k uint32) uint32 { return bits.RotateLeft32(k*0xcc9e2d51, 15) * 0x1b873593 }
	h, length := uint32(104729), uint32(len(s))
	for ; len(s) >= 4; s = s[4:] {
		h = bits.RotateLeft32(h^mix(binary.LittleEndian.Uint32([]byte(s[:4]))), 13)*5 + 0xe6546b64
	}
	var tail uint32
	for i := range len(s) {
		tail ^= uint32(int8(s[i])) << (8 * i)
	}
	h ^= mix(tail) ^ length
	h = (h ^ h>>16) * 0x85ebca6b
	h = (h ^ h>>13) * 0xc2b2ae35
	return int32(h ^ h>>16)
}
