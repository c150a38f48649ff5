// Package znode is ZooKeeper's data model: its nodes, requests, replies and events.
package znode

// Stat is what is known of a node besides its data, in the order of the wire.
type Stat struct {
	Czxid, Mzxid, Ctime, Mtime  int64
	Version, Cversion, Aversion int32
	EphemeralOwner              int64
	DataLength, NumChildren     int32
	Pzxid                       int64
}

// Identity is who a client has shown that it is.
type Identity struct{ Scheme, ID string }

// ACL gives an identity some permissions.
type ACL struct {
	Perms int32
	Identity
}

// Op is an opcode.
type Op int32

// The opcodes.
const (
	Create          Op = 1
	Delete          Op = 2
	Exists          Op = 3
	GetData         Op = 4
	SetData         Op = 5
	GetACL          Op = 6
	SetACL          Op = 7
	GetChildren     Op = 8
	Sync            Op = 9
	Ping            Op = 11
	GetChildren2    Op = 12
	Check           Op = 13
	Multi           Op = 14
	Create2         Op = 15
	Reconfig        Op = 16
	CheckWatches    Op = 17
	RemoveWatches   Op = 18
	CreateContainer Op = 19
	CreateTTL       Op = 21
	MultiRead       Op = 22
	Auth            Op = 100
	SetWatches      Op = 101
	SASL            Op = 102
	GetEphemerals   Op = 103
	CountChildren   Op = 104
	SetWatches2     Op = 105
	AddWatch        Op = 106
	WhoAmI          Op = 107
	CloseSession    Op = -11
)

// Code is an error's number. It is 0 for none.
type Code int32

// The errors.
const (
	SystemError             Code = -1
	RuntimeInconsistency    Code = -2
	MarshallingError        Code = -5
	Unimplemented           Code = -6
	BadArguments            Code = -8
	NoNode                  Code = -101
	NoAuth                  Code = -102
	BadVersion              Code = -103
	NoChildrenForEphemerals Code = -108
	NodeExists              Code = -110
	NotEmpty                Code = -111
	SessionExpired          Code = -112
	InvalidACL              Code = -114
	AuthFailed              Code = -115
	SessionMoved            Code = -118
	NotReadOnly             Code = -119
	NoWatcher               Code = -121
	ReconfigDisabled        Code = -123
	QuotaExceeded           Code = -125
)

// Request is one of any opcode, with the fields that it has. It owns its memory.
type Request struct {
	Xid  int32
	Op   Op
	Path string // of Auth, the scheme
	Data []byte // nil differs from empty; of Auth, the credentials
	ACL  []ACL
	// Flags is a create's, the mode of AddWatch, or the kind of CheckWatches and RemoveWatches.
	Flags   int32
	Version int32
	TTL     int64
	Watch   bool
	Steps   []Request // of Multi and MultiRead
	// Since and Watches are of SetWatches: data, exists, child, persistent and recursive.
	Since   int64
	Watches [5][]string
}

// Reply answers the Request with the same Xid and Op.
type Reply struct {
	Xid  int32
	Op   Op
	Zxid int64
	// Err is 0 for a Multi that failed: its steps have the errors, and Failed is set.
	Err        Code
	Failed     bool
	Path       string
	Data       []byte
	Stat       Stat
	ACL        []ACL
	Names      []string // children, or ephemerals' paths
	Count      int32
	Identities []Identity
	Steps      []Reply
}

// EventType is what a watch has seen.
type EventType int32

// The types of event.
const (
	Created EventType = 1 + iota
	Deleted
	DataChanged
	ChildrenChanged
)

// Event is a watch that has fired.
type Event struct {
	Type EventType
	Path string
	Zxid int64
}
