package cluster

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/p2pmr/p2pmr/dht/cluster/clusterpb"
)

// A node keeps two things in its folder. The record holds its key and the cluster's secret, and
// is replaced whole.
//
//	member = clusterpb.Record crc32        the checksum covers the message
//	raft/  = the shards' replicas
const (
	recordFile   = "member"
	recordFormat = 1
	raftFolder   = "raft"
)

// Exists reports whether dir holds a member, even one that has not finished joining.
func Exists(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, recordFile))
	return err == nil
}

// readRecord returns nil if dir holds no member.
func readRecord(dir Folder) (*clusterpb.Record, error) {
	raw, err := dir.ReadRecord()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	record, end := &clusterpb.Record{}, len(raw)-crc32.Size
	if end <= 0 || crc32.ChecksumIEEE(raw[:end]) != binary.BigEndian.Uint32(raw[end:]) || proto.Unmarshal(raw[:end], record) != nil {
		return nil, fmt.Errorf("the file %s is damaged; %s", pathIn(dir, recordFile), rejoin)
	}
	if record.Format != recordFormat {
		return nil, fmt.Errorf("the data folder %s was written by a newer p2pmr; upgrade this one", dir)
	}
	return record, nil
}

// loadRecord is readRecord for a node that is to run.
func loadRecord(dir Folder) (*clusterpb.Record, error) {
	record, err := readRecord(dir)
	switch {
	case record == nil:
		return nil, err
	case record.Outcast != clusterpb.Outcast_OUTCAST_NO:
		return nil, outcastError(record.Outcast)
	case record.Afresh:
		record.Afresh = false // saved before any other node hears of this one
		return record, dir.DropReplicas()
	}
	// A voter that has forgotten its votes and its log could undo what was committed.
	if !dir.HasReplicas() {
		return nil, fmt.Errorf("the folder %s is missing or empty; %s", pathIn(dir, raftFolder), rejoin)
	}
	return record, nil
}

const rejoin = "make it a new member that keeps its blocks with `p2pmr cluster rejoin --dir FOLDER --cluster TICKET`"

// saveRecord writes a record whose list is l. That is most of it, and is encoded only once.
func saveRecord(dir Folder, record *clusterpb.Record, l *listing) error {
	record.Roster = nil
	raw, err := proto.Marshal(record)
	record.Roster = l.Roster
	list, listErr := l.encoded()
	if err = errors.Join(err, listErr); err == nil {
		raw = slices.Concat(raw, list, make([]byte, crc32.Size))[:len(raw)+len(list)]
		err = dir.ReplaceRecord(binary.BigEndian.AppendUint32(raw, crc32.ChecksumIEEE(raw)))
	}
	if err != nil {
		return fmt.Errorf("cannot save the member list: %w", err)
	}
	return nil
}
