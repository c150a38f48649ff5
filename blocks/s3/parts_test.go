package s3

import (
	"bytes"
	"crypto/md5"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/minio/minio-go/v7"
)

// The parts have one byte each, and the server holds them already, so that only the last step is a request.
func TestAnUploadHasAtMostTenThousandParts(t *testing.T) {
	t.Setenv("AWS_ACCESS_KEY_ID", "id")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "secret")
	var listed atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		listed.Add(int64(bytes.Count(must(io.ReadAll(r.Body)), []byte("<PartNumber>"))))
		fmt.Fprint(w, "<CompleteMultipartUploadResult><Bucket>data</Bucket></CompleteMultipartUploadResult>")
	}))
	defer server.Close()
	u, held := upload{must(New(Config{Endpoint: server.URL, Region: "here"})), place{"data", "k"}, "1"}, map[int]minio.ObjectPart{}
	for i := range 10_000 {
		held[i+1] = minio.ObjectPart{ETag: fmt.Sprintf("%x", md5.Sum([]byte{0}))}
	}
	for _, c := range []struct{ parts, listed, unread int }{{10_000, 10_000, 0}, {10_001, 0, 0}, {1_000_000, 0, 989_999}} {
		from := bytes.NewReader(make([]byte, c.parts))
		err := u.send(t.Context(), held, must(readChunk(t.Context(), from, 1, 0)), from)
		if refused := strings.Contains(fmt.Sprint(err), "takes more than 10000 parts"); refused != (c.listed == 0) || !refused && err != nil {
			t.Errorf("%d parts give %v", c.parts, err)
		}
		if got := listed.Swap(0); got != int64(c.listed) || from.Len() != c.unread {
			t.Errorf("of %d parts, %d were completed and %d not read", c.parts, got, from.Len())
		}
		if !memory.TryAcquire(putMemory) {
			t.Fatalf("after %d parts, some still count against the memory", c.parts)
		}
		memory.Release(putMemory)
	}
}
