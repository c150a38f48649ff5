package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"github.com/p2pmr/p2pmr/tests/bench/rig"
)

// seaweed is a master, a volume server for each copy, and one filer with its embedded store.
type seaweed struct {
	program, dir string
	servers      []rig.Server
	filer        string
}

// startSeaweed returns what has started, even with an error.
func (b bench) startSeaweed(ctx context.Context, copies int) (*seaweed, error) {
	s := &seaweed{program: b.weed, dir: b.path(fmt.Sprint("seaweed", copies))}
	master, err := s.start(ctx, "master", "-mdir=.", "-peers=none", "-telemetry=false", "-volumeSizeLimitMB=1024", fmt.Sprint("-defaultReplication=00", copies-1))
	for i := 0; i < copies && err == nil; i++ {
		_, err = s.start(ctx, "volume", "-dir=.", "-max=16", "-master="+master)
	}
	if err == nil {
		s.filer, err = s.start(ctx, "filer", "-defaultStoreDir=.", "-localSocket=filer.sock", "-s3=false", "-iam=false", "-master="+master)
	}
	if err != nil {
		return s, fmt.Errorf("cannot start SeaweedFS, whose program -weed names: %w", err)
	}
	// It fails some writes while it makes its first volumes.
	all := slices.Repeat([]fileClient{s.client()}, clients)
	return s, rig.Await(ctx, func() error { _, err := smallTrial(ctx, all, "writes", []byte("warm"))(0); return err })
}

// start returns the server's address, in the form that names its gRPC port too unless it is the filer.
func (s *seaweed) start(ctx context.Context, role string, flags ...string) (string, error) {
	ports, err := rig.FreePorts(ctx, 2)
	if err != nil {
		return "", err
	}
	where := []string{role, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", fmt.Sprint("-port=", ports[0]), fmt.Sprint("-port.grpc=", ports[1])}
	server, err := rig.Serve(ctx, filepath.Join(s.dir, fmt.Sprint(role, len(s.servers))), s.program, slices.Concat(where, flags)...)
	if err != nil {
		return "", err
	}
	s.servers = append(s.servers, server)
	if role == "filer" {
		return fmt.Sprint("127.0.0.1:", ports[0]), nil
	}
	return fmt.Sprintf("127.0.0.1:%d.%d", ports[0], ports[1]), nil
}

func (s *seaweed) stop() {
	for _, server := range s.servers {
		server.Kill()
	}
	_ = os.RemoveAll(s.dir) // the benchmark's whole folder goes later
}

func (s *seaweed) client() fileClient {
	return filerClient{"http://" + s.filer, &http.Client{Transport: new(http.Transport)}}
}

type filerClient struct {
	url  string
	http *http.Client
}

func (c filerClient) write(ctx context.Context, path string, data []byte) error {
	var err error
	for range 3 { // it fails a write now and then, which only costs it the time
		if _, err = c.call(ctx, http.MethodPut, path+"?fsync=true", data); err == nil {
			break
		}
	}
	return err
}

func (c filerClient) read(ctx context.Context, path string) ([]byte, error) {
	return c.call(ctx, http.MethodGet, path, nil)
}

func (c filerClient) call(ctx context.Context, method, path string, data []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("SeaweedFS answers %s for %s: %s", response.Status, path, body)
	}
	return body, err
}
