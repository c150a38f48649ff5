package tests

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"time"
)

// webTurns has uploads announce a GiB each and send none of it. The node asks for a body once it has memory for that.
func webTurns(w web, _ *testCluster) {
	t := w.t
	announce := func(i int) net.Conn {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", w.addr)
		wantNoError(t, err)
		t.Cleanup(func() { _ = conn.Close() }) // one is closed before
		fmt.Fprintf(conn, "PUT /webhdfs/v1/turns/%d?op=CREATE&data=true&delegation=%s HTTP/1.1\r\n"+
			"Host: node\r\nContent-Length: %d\r\nExpect: 100-continue\r\n\r\n", i, w.token, 1<<30)
		return conn
	}
	asked := func(conn net.Conn, within time.Duration) bool {
		wantNoError(t, conn.SetReadDeadline(time.Now().Add(within)))
		line, err := bufio.NewReader(conn).ReadString('\n')
		if !errors.Is(err, os.ErrDeadlineExceeded) && !strings.Contains(line, " 100 ") {
			t.Fatalf("an upload is answered with %q, %v", line, err)
		}
		return err == nil
	}
	var eight [8]net.Conn
	for i := range eight {
		if eight[i] = announce(i); !asked(eight[i], patience) {
			t.Fatalf("only %d uploads go on at once", i)
		}
	}
	ninth := announce(len(eight))
	w.create("/turns/small", letters(256<<10))
	if asked(ninth, 200*time.Millisecond) {
		t.Fatal("nine large uploads go on at once")
	}
	if wantNoError(t, eight[0].Close()); !asked(ninth, patience) {
		t.Error("an upload that broke off has kept its memory")
	}
}
