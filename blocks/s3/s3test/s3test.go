// Package s3test runs a real S3 server, SeaweedFS, on loopback, behind a proxy that can misbehave.
package s3test

import (
	"cmp"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/p2pmr/p2pmr/dht/dhttest"
)

// The one bucket, and the credentials that open it.
const (
	Bucket = "data"
	KeyID  = "P2PMRTESTKEYID"
	Secret = "p2pmr-test-secret-5f1c9a"
)

// Server is a running store.
type Server struct {
	// URL is its endpoint.
	URL string
	// Client reaches it apart from the code under test.
	Client minio.Core
}

// Start starts a server for the length of a test, which it skips if there is no weed on PATH or in $WEED.
func Start(t *testing.T) *Server {
	t.Helper()
	weed, err := exec.LookPath(cmp.Or(os.Getenv("WEED"), "weed"))
	if err != nil {
		t.Skip("this needs SeaweedFS: put weed on PATH, or name it in WEED")
	}
	dir := t.TempDir()
	users := fmt.Sprintf(`{"identities":[{"name":"test","credentials":[{"accessKey":%q,"secretKey":%q}],"actions":["Admin"]}]}`, KeyID, Secret)
	check(t, os.WriteFile(filepath.Join(dir, "users.json"), []byte(users), 0o600))
	output, err := os.Create(filepath.Join(dir, "log"))
	check(t, err)
	defer output.Close()
	args := []string{
		"-logtostderr", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none",
		"-master.volumeSizeLimitMB=256", "-volume.max=4", "-volume.minFreeSpace=0", "-filer.localSocket=filer.sock",
		"-s3", "-s3.ip.bind=127.0.0.1", "-s3.config=users.json", "-s3.iam=false", "-s3.port.iceberg=0", "-s3.localSocket=s3.sock",
	}
	ports := map[string]int{}
	for _, part := range []string{"s3", "master", "volume", "filer"} {
		ports[part] = dhttest.FreePort(t)
		args = append(args, fmt.Sprintf("-%s.port=%d", part, ports[part]), fmt.Sprintf("-%s.port.grpc=%d", part, dhttest.FreePort(t)))
	}
	cmd := exec.CommandContext(t.Context(), weed, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, output, output
	// Version 4.18 holds up writes after its first volume until it is 15 seconds old, which 4.09 does not.
	cmd.Env = []string{"HOME=" + dir, "GOMEMLIMIT=512MiB", "WEED_MASTER_VOLUME_GROWTH_COPY_1=1"}
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // says that it was killed

	host := fmt.Sprint("127.0.0.1:", ports["s3"])
	client, err := minio.NewCore(host, &minio.Options{Creds: credentials.NewStaticV4(KeyID, Secret, ""), Region: "us-east-1", MaxRetries: 1})
	check(t, err)
	for began := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		_ = client.MakeBucket(t.Context(), Bucket, minio.MakeBucketOptions{}) // the write shows whether it is there
		if _, err = client.Client.PutObject(t.Context(), Bucket, "ready", strings.NewReader("yes"), 3, minio.PutObjectOptions{}); err == nil {
			return &Server{"http://" + host, *client}
		} else if time.Since(began) > time.Minute {
			printed, _ := os.ReadFile(output.Name())
			t.Fatalf("SeaweedFS does not take writes: %v\n%s", err, printed[max(0, len(printed)-4000):])
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Env returns the variables with which a process reaches the server, and reads no file of the user's.
func (s *Server) Env() []string {
	return []string{
		"AWS_ENDPOINT_URL=" + s.URL, "AWS_ENDPOINT_URL_S3=", "AWS_REGION=us-east-1", "AWS_ACCESS_KEY_ID=" + KeyID, "AWS_SECRET_ACCESS_KEY=" + Secret,
		"AWS_SESSION_TOKEN=", "AWS_PROFILE=", "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull, "AWS_CONFIG_FILE=" + os.DevNull,
	}
}

// Objects returns the contents of the objects whose keys start with prefix, by the rest of each key.
func (s *Server) Objects(t *testing.T, prefix string) map[string]string {
	t.Helper()
	objects := map[string]string{}
	for o := range s.Client.ListObjectsIter(t.Context(), Bucket, minio.ListObjectsOptions{Prefix: prefix, Recursive: true}) {
		check(t, o.Err)
		body, _, _, err := s.Client.GetObject(t.Context(), Bucket, o.Key, minio.GetObjectOptions{})
		check(t, err)
		data, err := io.ReadAll(body)
		check(t, cmp.Or(err, body.Close()))
		objects[strings.TrimPrefix(o.Key, prefix)] = string(data)
	}
	return objects
}

// Uploads counts the unfinished multipart uploads of keys that start with prefix.
func (s *Server) Uploads(t *testing.T, prefix string) int {
	t.Helper()
	page, err := s.Client.ListMultipartUploads(t.Context(), Bucket, prefix, "", "", "", 1000)
	check(t, err)
	return len(page.Uploads)
}

// Meddler handles a request in a proxy. It may pass it on to the server.
type Meddler func(w http.ResponseWriter, r *http.Request, server http.Handler)

// Behind returns the same server, at the URL of a proxy.
func (s *Server) Behind(t *testing.T, meddle Meddler) *Server {
	target, err := url.Parse(s.URL)
	check(t, err)
	server := httputil.NewSingleHostReverseProxy(target) // keeps the Host header, which is signed
	server.ErrorLog = log.New(io.Discard, "", 0)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { meddle(w, r, server) }))
	t.Cleanup(proxy.Close)
	return &Server{proxy.URL, s.Client}
}

// Flaky spoils the first time of each distinct request, in turn by refusing it, by losing its
// answer, and by cutting its answer short. It counts those in spoiled.
func Flaky(spoiled *atomic.Int64) Meddler {
	var seen sync.Map
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if _, again := seen.LoadOrStore(r.Method+r.URL.String()+r.Header.Get("Range"), true); again {
			server.ServeHTTP(w, r)
			return
		}
		kind := spoiled.Add(1) % 3
		if kind == 0 && !r.URL.Query().Has("uploadId") {
			http.Error(w, "busy", http.StatusServiceUnavailable)
			return
		}
		answer := httptest.NewRecorder()
		if server.ServeHTTP(answer, r); kind == 1 && answer.Body.Len() > 0 {
			maps.Copy(w.Header(), answer.Header())
			w.WriteHeader(answer.Code)
			_, _ = w.Write(answer.Body.Bytes()[:answer.Body.Len()/2])
			_ = http.NewResponseController(w).Flush()
		}
		panic(http.ErrAbortHandler)
	}
}
