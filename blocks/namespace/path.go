package namespace

import (
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/p2pmr/p2pmr/blocks/namespace/nspb"
	"github.com/p2pmr/p2pmr/dht/kv"
)

// MaxName is the length of the longest name, in bytes, as on Linux.
const MaxName = 255

// refusal is a sentence for a person, and a kind for errors.Is.
type refusal struct {
	kind error
	text string
}

func (r *refusal) Error() string { return r.text }
func (r *refusal) Unwrap() error { return r.kind }

// Refuse returns an error that reads as a sentence of its own, and wraps kind.
func Refuse(kind error, format string, args ...any) error {
	return &refusal{kind, fmt.Sprintf(format, args...)}
}

// Missing is the error for a path that must exist. It wraps fs.ErrNotExist.
func Missing(path string) error { return Refuse(fs.ErrNotExist, "%s does not exist", path) }

// Taken is the error for a path that must be free. It wraps fs.ErrExist.
func Taken(path string) error { return Refuse(fs.ErrExist, "%s already exists", path) }

// NotFolder is the error for a file that stands where a folder is wanted. It wraps syscall.ENOTDIR.
func NotFolder(path string) error { return Refuse(syscall.ENOTDIR, "%s is a file, not a folder", path) }

// NotFile is the error for a folder that stands where a file is wanted. It wraps syscall.EISDIR.
func NotFile(path string) error { return Refuse(syscall.EISDIR, "%s is a folder, not a file", path) }

// Clean returns the absolute, shortest form of a path. A relative one starts at the root.
func Clean(name string) string { return path.Clean("/" + name) }

// maxNewFolders is how many folders of one path a transaction may make.
const maxNewFolders = 1000

// names are the components of a clean path.
type names []string

func (n names) String() string { return "/" + strings.Join(n, "/") }
func (n names) parent() names  { return n[:len(n)-1] }
func (n names) last() string   { return n[len(n)-1] }

func split(path string) (names, error) {
	if path == "" {
		return nil, Refuse(fs.ErrInvalid, "the path is empty; the top folder is /")
	}
	parts := strings.FieldsFunc(Clean(path), func(r rune) bool { return r == '/' })
	for _, name := range parts {
		if err := checkName(name); err != nil {
			return nil, err
		}
	}
	return parts, nil
}

func checkName(name string) error {
	if name == "" || name == "." || name == ".." || len(name) > MaxName || strings.ContainsAny(name, "/\x00") {
		return Refuse(fs.ErrInvalid, "%.300q cannot be a name; use 1 to %d bytes, with no / or NUL", name, MaxName)
	}
	return nil
}

// Login is who this process's files are said to belong to. Nothing is enforced on its word.
var Login = sync.OnceValue(func() string {
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return strconv.Itoa(os.Getuid())
})

func folderEntry(id ID) *nspb.Entry {
	return &nspb.Entry{Id: id[:], Dir: true, Mode: 0o755, Owner: Login(), Modified: time.Now().UnixNano()}
}

// descend follows a path from the root, and returns the last entry on it and that entry's depth.
func descend(from getter, path names) (*nspb.Entry, int, error) {
	at := &nspb.Entry{Dir: true, Mode: 0o755}
	for depth, name := range path {
		if !at.Dir {
			return nil, 0, NotFolder(path[:depth].String())
		}
		next, err := get[nspb.Entry](from, entryKey(idOf(at.Id), name))
		if next == nil {
			return at, depth, err
		}
		at = next
	}
	return at, len(path), nil
}

// lookUp returns the entry of a path that must exist.
func lookUp(from getter, path names) (*nspb.Entry, error) {
	entry, depth, err := descend(from, path)
	if err == nil && depth < len(path) {
		return nil, Missing(path.String())
	}
	return entry, err
}

// findFolder returns the ID of a folder that must exist.
func findFolder(from getter, path names) (ID, error) {
	entry, err := lookUp(from, path)
	if err != nil {
		return ID{}, err
	}
	if !entry.Dir {
		return ID{}, NotFolder(path.String())
	}
	return idOf(entry.Id), nil
}

// makeFolders returns the ID of a folder, which it makes if need be, with those above it. The
// transaction depends on the last folder that exists, and on the way there only if from is tx.
func makeFolders(tx *kv.Txn, from getter, path names) (ID, error) {
	entry, depth, err := descend(from, path)
	if err != nil {
		return ID{}, err
	}
	if missing := len(path) - depth; entry.Dir && missing > maxNewFolders {
		return ID{}, Refuse(fs.ErrInvalid, "the path lacks %d folders, and one step makes at most %d; nest them less deep", missing, maxNewFolders)
	}
	at := idOf(entry.Id)
	if depth > 0 && entry.Dir && from != getter(tx) {
		if _, marked, err := tx.Get(markKey(at)); err != nil {
			return ID{}, err
		} else if !marked { // removed since it was looked up
			return makeFolders(tx, tx, path)
		}
	}
	for ; depth < len(path) && entry.Dir; depth++ {
		key := entryKey(at, path[depth])
		if entry, err = get[nspb.Entry](tx, key); err != nil {
			return ID{}, err
		}
		if entry == nil {
			entry = folderEntry(NewID())
			link(tx, key, entry)
		}
		at = idOf(entry.Id)
	}
	if !entry.Dir {
		return ID{}, NotFolder(path[:depth].String())
	}
	return at, nil
}

// link gives a name to what has none.
func link(tx *kv.Txn, key []byte, entry *nspb.Entry) {
	tx.Put(key, encode(entry))
	if entry.Dir {
		nonce := NewID()
		tx.Put(markKey(idOf(entry.Id)), nonce[:8])
	}
}

// unlink takes a name away. The caller leaves the entry with the trash or the purge.
func unlink(tx *kv.Txn, key []byte, entry *nspb.Entry) {
	tx.Delete(key)
	if entry.Dir {
		tx.Delete(markKey(idOf(entry.Id)))
	}
}
