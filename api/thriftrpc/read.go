package thriftrpc

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/apache/thrift/lib/go/thrift"
)

const (
	maxDepth = 16
	// bytesForValue is the memory that a value is taken to need, since one byte can ask for a whole map. It bounds
	// the values of a message by its limit of size.
	bytesForValue = 128
)

var errTooMany = errors.New("a message has too many values, or nests them too deep")

type decoder struct {
	thrift.TProtocol
	values int
	share  *share
}

// read reads a message of at most limit bytes. What it allocates follows the bytes that came, and not the sizes that they claim.
func (p protocol) read(ctx context.Context, from io.Reader, want thrift.TMessageType, limit int32, held *share) (call Call, err error) {
	limited := &io.LimitedReader{R: metered{from, held}, N: int64(limit)}
	d := &decoder{p.over(&thrift.StreamTransport{Reader: limited}, &thrift.TConfiguration{
		MaxMessageSize: limit, TBinaryStrictRead: new(true),
	}), int(limit / bytesForValue), held}
	var kind thrift.TMessageType
	if call.Method, kind, call.sequence, err = d.ReadMessageBegin(ctx); err == nil && kind != want {
		err = fmt.Errorf("a message is of the type %d, and not %d", kind, want)
	}
	if err == nil {
		call.Args, err = d.fields(ctx, 0)
	}
	if err != nil && limited.N == 0 {
		err = fmt.Errorf("a message is longer than %d bytes", limit)
	}
	return call, err
}

func (d *decoder) fields(ctx context.Context, depth int) (Struct, error) {
	if _, err := d.ReadStructBegin(ctx); err != nil {
		return nil, err
	}
	s := Struct{}
	for {
		_, kind, id, err := d.ReadFieldBegin(ctx)
		if err != nil {
			return nil, err
		} else if kind == thrift.STOP {
			return s, d.ReadStructEnd(ctx)
		}
		if s[id], err = d.value(ctx, kind, depth+1); err != nil {
			return nil, err
		}
	}
}

func (d *decoder) value(ctx context.Context, kind thrift.TType, depth int) (any, error) {
	if d.values--; d.values < 0 || depth > maxDepth {
		return nil, errTooMany
	}
	d.share.grow(bytesForValue)
	switch kind {
	case thrift.BOOL:
		return d.ReadBool(ctx)
	case thrift.BYTE:
		return d.ReadByte(ctx)
	case thrift.I16:
		return d.ReadI16(ctx)
	case thrift.I32:
		return d.ReadI32(ctx)
	case thrift.I64:
		return d.ReadI64(ctx)
	case thrift.DOUBLE:
		return d.ReadDouble(ctx)
	case thrift.STRING:
		return d.ReadString(ctx)
	case thrift.STRUCT:
		return d.fields(ctx, depth)
	case thrift.LIST, thrift.SET: // which are spelled alike
		elem, size, err := d.ReadListBegin(ctx)
		return items(d, size, err, func() (any, error) { return d.value(ctx, elem, depth+1) })
	case thrift.MAP:
		key, elem, size, err := d.ReadMapBegin(ctx)
		return items(d, size, err, func() (e Entry, err error) {
			if e.Key, err = d.value(ctx, key, depth+1); err == nil {
				e.Value, err = d.value(ctx, elem, depth+1)
			}
			return e, err
		})
	}
	return nil, fmt.Errorf("a message has a value of the unknown type %d", byte(kind))
}

// items reads those of a list or map, unless its header gave err.
func items[T any](d *decoder, size int, err error, next func() (T, error)) (all []T, _ error) {
	if size > d.values {
		return nil, errTooMany
	}
	for err == nil && len(all) < size {
		var item T
		item, err = next()
		all = append(all, item)
	}
	return all, err
}
