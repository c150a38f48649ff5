package peer

import (
	"io"
	"net"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
)

// slowLink joins two muxers by a wire of so many bytes a second, behind send buffers of 4 MiB.
// Once frozen, it carries nothing.
func slowLink(t *testing.T, rate int, frozen *atomic.Bool) (ends [2]network.MuxedConn) {
	var wires [2]net.Conn
	for i := range ends {
		var near net.Conn
		var err error
		near, wires[i] = net.Pipe()
		if ends[i], err = newMuxer().NewConn(near, i == 1, nil); err != nil {
			t.Fatal(err)
		}
	}
	ended := make(chan struct{})
	t.Cleanup(func() {
		close(ended)
		_, _ = ends[0].Close(), ends[1].Close()
	})
	for i, from := range wires {
		buffer := make(chan []byte, 4<<20/recordSize)
		go func() {
			defer close(buffer)
			for {
				record := make([]byte, recordSize)
				n, err := from.Read(record)
				if err != nil {
					return
				}
				buffer <- record[:n]
			}
		}()
		go func() {
			for record := range buffer {
				select {
				case <-time.After(time.Duration(len(record)) * time.Second / time.Duration(rate)):
				case <-ended:
				}
				if !frozen.Load() {
					_, _ = wires[1-i].Write(record)
				}
			}
		}()
	}
	return ends
}

func TestALinkThatMakesProgressStaysOpen(t *testing.T) {
	for _, rate := range []int{500_000 / 8, 64_000 / 8} {
		synctest.Test(t, func(t *testing.T) {
			const size = 2 << 20
			ends := slowLink(t, rate, new(atomic.Bool))
			time.Sleep(time.Minute) // idle, too
			go func() {
				if s, err := ends[0].OpenStream(t.Context()); err == nil {
					_, _ = s.Write(make([]byte, size)) // the reader tells
				}
			}()
			s, err := ends[1].AcceptStream()
			if err == nil {
				_, err = io.CopyN(io.Discard, s, size)
			}
			if err != nil || ends[0].IsClosed() {
				t.Errorf("at %d bytes a second: %v, and the sender is closed: %v", rate, err, ends[0].IsClosed())
			}
		})
	}
}

func TestASilentLinkIsClosedInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var frozen atomic.Bool
		ends := slowLink(t, 1<<20, &frozen)
		time.Sleep(time.Minute + beat/3)
		frozen.Store(true)
		for _, step := range []struct {
			after  time.Duration
			closed bool
		}{{silence - 4*beat, false}, {4 * beat, true}} {
			time.Sleep(step.after)
			if ends[0].IsClosed() != step.closed || ends[1].IsClosed() != step.closed {
				t.Errorf("closed: %v and %v, want %v", ends[0].IsClosed(), ends[1].IsClosed(), step.closed)
			}
		}
	})
}
