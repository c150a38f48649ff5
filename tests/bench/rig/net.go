package rig

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
)

// FreePorts returns n different ports of loopback, for servers that cannot pick their own.
func FreePorts(ctx context.Context, n int) (ports []int, _ error) {
	for range n {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close() // not before all are chosen, so that they differ
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return ports, nil
}

// Get copies a page of a node's HTTP gateway to w, and returns its length.
func Get(ctx context.Context, w io.Writer, url, token string) (int64, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return 0, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	answer, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer answer.Body.Close()
	if answer.StatusCode != http.StatusOK {
		return 0, fmt.Errorf("%s answers %s", url, answer.Status)
	}
	return io.Copy(w, answer.Body)
}
