package s3

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/p2pmr/p2pmr/blocks/fsys"
)

// TestAnswersThatAnOrdinaryServerNeverGives has the step that completes an upload fail twice, which
// uses up the client's own retry, and then succeed.
func TestAnswersThatAnOrdinaryServerNeverGives(t *testing.T) {
	t.Setenv("AWS_ACCESS_KEY_ID", "id")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "secret")
	failure := func(code string) string { return "<Error><Code>" + code + "</Code></Error>" }
	var all sync.WaitGroup
	defer all.Wait()
	for _, c := range []struct {
		status        int
		body, refusal string
	}{
		{http.StatusOK, "  \n" + failure("InternalError"), ""},
		{http.StatusOK, "  \n", ""},
		{http.StatusConflict, failure("OperationAborted"), ""},
		{http.StatusConflict, failure("ConditionalRequestConflict"), ""},
		{http.StatusBadRequest, failure("IncompleteBody"), ""},
		{http.StatusBadRequest, failure("EntityTooLarge"), "larger than"},
		{http.StatusTemporaryRedirect, failure("TemporaryRedirect"), "check s3-endpoint"},
	} {
		all.Go(func() {
			var completions atomic.Int64
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				switch {
				case r.URL.Path == "/elsewhere":
					t.Error("a redirect was followed")
				case r.URL.Query().Has("uploads"):
					fmt.Fprint(w, "<InitiateMultipartUploadResult><UploadId>1</UploadId></InitiateMultipartUploadResult>")
				case r.Method != http.MethodPost:
					w.Header().Set("ETag", `"tag"`)
				case completions.Add(1) <= 2:
					w.Header().Set("Location", "/elsewhere")
					w.WriteHeader(c.status)
					fmt.Fprint(w, c.body)
				default:
					fmt.Fprint(w, "<CompleteMultipartUploadResult><Bucket>data</Bucket></CompleteMultipartUploadResult>")
				}
			}))
			store := must(New(Config{Endpoint: server.URL, Region: "here"}))
			err := store.Put(t.Context(), fsys.Info{Path: "s3://data/k"}, bytes.NewReader(make([]byte, PartSize)))
			server.Close()
			if c.refusal == "" && (err != nil || completions.Load() != 3) || c.refusal != "" && !strings.Contains(fmt.Sprint(err), c.refusal) {
				t.Errorf("status %d with %q: %v after %d tries", c.status, c.body, err, completions.Load())
			}
		})
	}
}
