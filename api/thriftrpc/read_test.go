package thriftrpc

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/apache/thrift/lib/go/thrift"
)

const (
	testLimit = 1 << 20
	header    = "\x80\x01\x00\x01\x00\x00\x00\x01m\x00\x00\x00\x07"

	compactHeader = "\x82\x21\x07\x01m"
)

func sample() []byte { return sampleIn(binaryProtocol) }

func sampleIn(p protocol) []byte {
	return p.encode(context.Background(), Call{Method: "m", sequence: 7}, thrift.CALL, Struct{
		1: true, 2: int8(-2), 3: int16(3), 4: int32(4), 5: int64(5), 6: 0.5, 7: "a\xff", 8: Binary("\xff"),
		9: []Struct{{1: [][]string{{"x"}}}}, 10: map[string]string{"k": "v"},
	})
}

func framesOf(data []byte) frames {
	return frames{&Conn{Limits: Limits{MaxMessage: testLimit}, in: bufio.NewReader(bytes.NewReader(data))}}
}

func TestAMessageComesBackHoweverItIsFramed(t *testing.T) {
	want := Call{"m", Struct{
		1: true, 2: int8(-2), 3: int16(3), 4: int32(4), 5: int64(5), 6: 0.5, 7: "a\uFFFD", 8: "\xff",
		9: []any{Struct{1: []any{[]any{"x"}}}}, 10: []Entry{{"k", "v"}},
	}, 7}
	for _, p := range []protocol{binaryProtocol, compactProtocol} {
		bare := sampleIn(p)
		for framed, data := range map[bool][]byte{false: bare, true: append(binary.BigEndian.AppendUint32(nil, uint32(len(bare))), bare...)} {
			c := framesOf(data).Conn
			if err := c.Detect(); err != nil || c.protocol != p || c.framed != framed {
				t.Errorf("%q was taken for the protocol %d, framed %t: %v", data, c.protocol, c.framed, err)
			}
		}
		if got, err := p.read(t.Context(), bytes.NewReader(bare), thrift.CALL, testLimit, nil); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("in the protocol %d: got %v, %v", p, got, err)
		}
	}
	for size := 1; size <= len(sample()); size++ {
		var framed []byte
		for piece := range slices.Chunk(sample(), size) {
			framed = append(binary.BigEndian.AppendUint32(framed, uint32(len(piece))), piece...)
		}
		if got, err := binaryProtocol.read(t.Context(), framesOf(framed), thrift.CALL, testLimit, nil); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("in frames of %d: got %v, %v", size, got, err)
		}
		if _, err := binaryProtocol.read(t.Context(), bytes.NewReader(sample()[:size-1]), thrift.CALL, testLimit, nil); err == nil {
			t.Fatalf("the first %d bytes passed for a message", size-1)
		}
	}
}

func TestBadMessagesAreRefusedCheaply(t *testing.T) {
	for name, text := range map[string]string{
		"HTTP":          "GET / HTTP/1.1\r\n\r\n",
		"huge name":     "\x80\x01\x00\x01\x7f\xff\xff\xff",
		"huge string":   header + "\x0b\x00\x01\x7f\xff\xff\xff",
		"absent string": header + "\x0b\x00\x01\x00\x0f\xff\x00",
		"negative size": header + "\x0b\x00\x01\xff\xff\xff\xff",
		"huge list":     header + "\x0f\x00\x01\x0c\x00\x0f\x00\x00" + strings.Repeat("\x00", 0xf0001),
		"huge map":      header + "\x0d\x00\x01\x0b\x0b\x7f\xff\xff\xff",
		"deep":          header + strings.Repeat("\x0c\x00\x01", 100) + strings.Repeat("\x00", 101),
		"unknown type":  header + "\x63\x00\x01\x00",

		"compact, huge string":   compactHeader + "\x18\xff\xff\xff\xff\x07",
		"compact, absent string": compactHeader + "\x18\xff\xff\x3f",
		"compact, huge list":     compactHeader + "\x19\xfc\xff\xff\x3f",
		"compact, deep":          compactHeader + strings.Repeat("\x1c", 100) + strings.Repeat("\x00", 101),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := protocolOf(text[0]).read(t.Context(), strings.NewReader(text), thrift.CALL, testLimit, nil)
		if runtime.ReadMemStats(&after); err == nil || after.TotalAlloc-before.TotalAlloc > 64<<10 {
			t.Errorf("%s: got %v, with %d bytes allocated", name, err, after.TotalAlloc-before.TotalAlloc)
		}
	}
	half := strings.Repeat("x", testLimit/2)
	long := binaryProtocol.encode(t.Context(), Call{}, thrift.CALL, Struct{1: half, 2: half})
	if _, err := binaryProtocol.read(t.Context(), bytes.NewReader(long), thrift.CALL, testLimit, nil); err == nil || !strings.Contains(err.Error(), "longer than") {
		t.Errorf("a long message gave %v", err)
	}
	if _, err := binaryProtocol.read(t.Context(), framesOf([]byte("\x7f\x00\x00\x00"+header+"\x00")), thrift.CALL, testLimit, nil); err == nil {
		t.Error("a huge frame was taken")
	}
}

func FuzzRead(f *testing.F) {
	f.Add(sample())
	f.Add(sampleIn(compactProtocol))
	f.Add(append(binary.BigEndian.AppendUint32(nil, uint32(len(sample()))), sample()...))
	f.Add([]byte("\x01\x00\x00\x00\x05PLAIN\x02\x00\x00\x00\x04\x00u\x00p"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := binaryProtocol.read(t.Context(), bytes.NewReader(data), thrift.CALL, testLimit, nil); err == nil && !bytes.HasPrefix(data, []byte(header[:2])) {
			t.Fatal("a message with no version was taken")
		}
		_, _ = binaryProtocol.read(t.Context(), framesOf(data), thrift.CALL, testLimit, nil) // must only not panic
		_, _ = compactProtocol.read(t.Context(), bytes.NewReader(data), thrift.CALL, testLimit, nil)
		checked := false
		if err := framesOf(data).plain(func(_, _ string) error { checked = true; return nil }); err == nil && !checked {
			t.Fatal("a client logged in unchecked")
		}
	})
}
