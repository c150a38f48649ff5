package cluster

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/p2pmr/p2pmr/dht"
	"github.com/p2pmr/p2pmr/dht/durable"
	"github.com/p2pmr/p2pmr/dht/shard"
)

// Folder keeps a node's record and its replicas.
type Folder interface {
	// String is the path, for messages.
	String() string
	// ReadRecord fails with fs.ErrNotExist if there is none.
	ReadRecord() ([]byte, error)
	// ReplaceRecord leaves the old bytes or the new ones, whenever the power fails.
	ReplaceRecord(data []byte) error
	// HasReplicas reports whether OpenReplicas would find a store.
	HasReplicas() bool
	DropReplicas() error
	// OpenReplicas creates the folder if need be.
	OpenReplicas(peers dht.Peers, log *slog.Logger) (*shard.Host, error)
}

// dirFolder is a Folder in the file system.
type dirFolder string

func (d dirFolder) String() string { return string(d) }

func (d dirFolder) ReadRecord() ([]byte, error) { return os.ReadFile(pathIn(d, recordFile)) }

func (d dirFolder) ReplaceRecord(data []byte) error {
	path := pathIn(d, recordFile)
	f, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := os.Rename(f.Name(), path); err != nil {
		return err
	}
	return durable.Sync(string(d))
}

func (d dirFolder) HasReplicas() bool {
	entries, _ := os.ReadDir(pathIn(d, raftFolder)) // one that cannot be read is as good as missing
	return len(entries) > 0
}

func (d dirFolder) DropReplicas() error { return os.RemoveAll(pathIn(d, raftFolder)) }

func (d dirFolder) OpenReplicas(peers dht.Peers, log *slog.Logger) (*shard.Host, error) {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return nil, err
	}
	return shard.Open(pathIn(d, raftFolder), peers, log)
}

func pathIn(f Folder, name string) string { return filepath.Join(f.String(), name) }
