package streaming

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/p2pmr/p2pmr/coordinator/jobpb"
)

// reporter takes what a command says of itself.
type reporter interface {
	Add(group, name string, n int64)
	SetStatus(string)
}

const reportPrefix = "reporter:"

// readStderr obeys a command's reporter lines, and copies the rest to log.
func readStderr(stderr io.Reader, log io.Writer, prefix string, to reporter) {
	lines, out := bufio.NewReaderSize(stderr, 64<<10), bufio.NewWriterSize(log, 16<<10)
	defer out.Flush()
	for atStart := true; ; {
		if rest, _ := lines.Peek(lines.Buffered()); bytes.IndexByte(rest, '\n') < 0 {
			_ = out.Flush() // before a read that may block; a log that has gone is no fault
		}
		line, err := lines.ReadSlice('\n')
		whole := !errors.Is(err, bufio.ErrBufferFull)
		if !atStart || !whole || !bytes.HasPrefix(line, []byte(prefix)) {
			_, _ = out.Write(line)
		} else if text := strings.TrimSpace(string(line)); !obey(string(line[len(prefix):]), to) {
			fmt.Fprintf(out, "p2pmr: ignored %.200q; write reporter:counter:GROUP,NAME,N or reporter:status:TEXT\n", text)
		}
		if atStart = whole; err != nil && whole {
			return
		}
	}
}

func obey(report string, to reporter) bool {
	kind, text, _ := strings.Cut(report, ":")
	text = strings.TrimSpace(text)
	if kind == "status" {
		to.SetStatus(text)
		return true
	}
	parts := strings.Split(text, ",")
	if kind != "counter" || len(parts) != 3 || parts[0] == jobpb.Group {
		return false
	}
	n, err := strconv.ParseInt(parts[2], 10, 64)
	if err == nil {
		to.Add(parts[0], parts[1], n)
	}
	return err == nil
}
