package cluster

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/p2pmr/p2pmr/dht/cluster/clusterpb"
)

// Each part of the list says in which epoch it last changed. So any holder of a list can tell any
// other just what that lacks, and keeps no history for it.

// stamp marks what list, the next epoch after old, has changed.
func stamp(old, list *clusterpb.Roster) {
	if old.StampedTo != old.Epoch { // it is the first, or comes from a recovery or from a build that does not stamp
		list.StampedFrom, list.RemovedAt = old.Epoch, make([]uint64, len(old.Removed))
	}
	list.StampedTo = list.Epoch
	for _, m := range list.Members {
		if !proto.Equal(m, memberOf(old, m.Id)) {
			m.Changed = list.Epoch
		}
	}
	for len(list.RemovedAt) < len(list.Removed) {
		list.RemovedAt = append(list.RemovedAt, list.Epoch)
	}
	if list.Rotation.GetNumber() != old.Rotation.GetNumber() {
		list.Rotation.Changed = list.Epoch
	}
}

// edition names a list.
type edition struct{ generation, epoch uint64 }

func editionOf(list *clusterpb.Roster) edition { return edition{list.GetGeneration(), list.GetEpoch()} }

func (e edition) before(o edition) bool {
	return e.generation < o.generation || e.generation == o.generation && e.epoch < o.epoch
}

// outline returns all of a list but its members, present and former. It shares its parts with list.
func outline(list *clusterpb.Roster) *clusterpb.Roster {
	o := &clusterpb.Roster{}
	for field, value := range list.ProtoReflect().Range {
		o.ProtoReflect().Set(field, value)
	}
	o.Members, o.Removed, o.RemovedAt, o.Since = nil, nil, nil, 0
	return o
}

// unsealed returns a rotation without its bulk.
func unsealed(r *clusterpb.Rotation) *clusterpb.Rotation {
	if r == nil {
		return nil
	}
	return &clusterpb.Rotation{Number: r.Number, By: r.By, Changed: r.Changed}
}

// since returns what a holder of an earlier edition lacks of list. That may be all of it.
func since(list *clusterpb.Roster, had edition) *clusterpb.Roster {
	if had.generation != list.Generation || had.epoch < max(list.StampedFrom, 1) || list.StampedTo != list.Epoch {
		return list
	}
	changes := outline(list)
	changes.Since = had.epoch
	for _, m := range list.Members {
		if m.Changed > had.epoch {
			changes.Members = append(changes.Members, m)
		}
	}
	known, _ := slices.BinarySearch(list.RemovedAt, had.epoch+1)
	changes.Removed, changes.RemovedAt = list.Removed[known:], list.RemovedAt[known:]
	if list.Rotation.GetChanged() <= had.epoch {
		changes.Rotation = unsealed(list.Rotation)
	}
	return changes
}

// merge undoes since. It returns nil if had is not a list that the changes can be laid over.
func merge(had, changes *clusterpb.Roster) *clusterpb.Roster {
	if changes.Since == 0 {
		return changes
	}
	if had.GetGeneration() != changes.Generation || had.GetEpoch() < changes.Since || had.GetEpoch() > changes.Epoch {
		return nil
	}
	list := outline(changes)
	if list.Rotation.GetNumber() == had.Rotation.GetNumber() {
		list.Rotation = had.Rotation
	} else if len(list.Rotation.GetSealed()) == 0 {
		return nil
	}
	list.Members = slices.Clone(had.Members)
	for _, m := range changes.Members {
		if at, found := findMember(list, m.Id); found {
			list.Members[at] = m
		} else {
			list.Members = slices.Insert(list.Members, at, m)
		}
	}
	list.Removed, list.RemovedAt = slices.Clone(had.Removed), make([]uint64, len(had.Removed))
	if had.Epoch > changes.StampedFrom {
		copy(list.RemovedAt, had.RemovedAt)
	}
	for i, at := range changes.RemovedAt {
		if at > had.Epoch {
			dropMember(list, changes.Removed[i])
			list.Removed, list.RemovedAt = append(list.Removed, changes.Removed[i]), append(list.RemovedAt, at)
		}
	}
	return list
}

func dropMember(list *clusterpb.Roster, id string) (found bool) {
	at, found := findMember(list, id)
	if found {
		list.Members = slices.Delete(list.Members, at, at+1)
	}
	return found
}
