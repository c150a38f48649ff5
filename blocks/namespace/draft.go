package namespace

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/p2pmr/p2pmr/blocks/namespace/nspb"
	"github.com/p2pmr/p2pmr/dht/kv"
)

// A draft is the pending record that precedes any block, and also a folder that has no name yet.
// Publishing and abandoning it both delete the record, so only one of them can happen.

// DraftTimeout is how long a draft that is not held may go without RenewDraft. With a change of
// leader and a round of collection, it leaves a dead writer's blocks less than two minutes.
const DraftTimeout = time.Minute

// ErrDraftOver says that a draft was published or abandoned.
var ErrDraftOver = errors.New("the write was given up, by its writer or after a minute without word from it; start it again")

// OpenDraft records a draft, whose ID was never used before. A held one lives until it is
// published or abandoned, and any other only while it is renewed.
func OpenDraft(tx *kv.Txn, id ID, held bool) error {
	if id == (ID{}) {
		return Refuse(fs.ErrInvalid, "a draft cannot have the ID of the top folder")
	}
	tx.Put(drafts.Key(id[:]), encode(&nspb.Draft{Held: held}))
	return nil
}

func openDraft(tx *kv.Txn, id ID) (*nspb.Draft, error) {
	draft, err := get[nspb.Draft](tx, drafts.Key(id[:]))
	if draft == nil && err == nil {
		return nil, ErrDraftOver
	}
	return draft, err
}

// HoldDraft turns a writer's draft into a held one.
func HoldDraft(tx *kv.Txn, id ID) error {
	if _, err := openDraft(tx, id); err != nil {
		return err
	}
	return OpenDraft(tx, id, true)
}

// RenewDraft says that a draft's writer is alive.
func RenewDraft(tx *kv.Txn, id ID) error {
	draft, err := openDraft(tx, id)
	if err == nil && !draft.Held {
		draft.Renewals++
		tx.Put(drafts.Key(id[:]), encode(draft))
	}
	return err
}

// Abandon ends a draft, unless it is over, and leaves what it holds to be purged.
func Abandon(tx *kv.Txn, draft ID) error { return abandon(tx, draft, true) }

// Release is Abandon for a draft's writer: it leaves a held draft alone.
func Release(tx *kv.Txn, draft ID) error { return abandon(tx, draft, false) }

func abandon(tx *kv.Txn, id ID, evenHeld bool) error {
	draft, err := get[nspb.Draft](tx, drafts.Key(id[:]))
	if draft != nil && (evenHeld || !draft.Held) {
		tx.Delete(drafts.Key(id[:]))
		doom(tx, folderEntry(id))
	}
	return err
}

// Attach gives a written file a name in a draft's folder, in place of any file of that name. A
// file with blocks gets only one name, in the draft that it was written under.
func Attach(tx *kv.Txn, draft ID, name string, ref []byte) error {
	return AttachIn(tx, draft, "", name, ref)
}

// draftFolder returns the folder of that name in a draft, and makes it if need be. "" is the draft itself.
func draftFolder(tx *kv.Txn, draft ID, name, owner string) (ID, error) {
	if name == "" {
		return draft, nil
	}
	if err := checkName(name); err != nil {
		return ID{}, err
	}
	entry, err := get[nspb.Entry](tx, entryKey(draft, name))
	switch {
	case err != nil:
		return ID{}, err
	case entry == nil:
		entry = folderEntry(draft.Near())
		entry.Owner = cmp.Or(owner, entry.Owner)
		link(tx, entryKey(draft, name), entry)
	case !entry.Dir:
		return ID{}, NotFolder(name)
	}
	return idOf(entry.Id), nil
}

// draftPath is draftFolder for a path of any depth.
func draftPath(tx *kv.Txn, draft ID, folder, owner string) (id ID, err error) {
	id = draft
	for name := range strings.SplitSeq(folder, "/") {
		if id, err = draftFolder(tx, id, name, owner); err != nil {
			break
		}
	}
	return id, err
}

// Detach drops the file that was attached at a path within a draft, if there is one.
func Detach(tx *kv.Txn, draft ID, file string) error {
	folder, name := path.Split(file)
	parent, err := draftPath(tx, draft, folder, "")
	if err != nil {
		return err
	}
	old, err := get[nspb.Entry](tx, entryKey(parent, name))
	if old != nil {
		discard(tx, draft, entryKey(parent, name), old)
	}
	return err
}

func discard(tx *kv.Txn, draft ID, key []byte, old *nspb.Entry) {
	unlink(tx, key, old)
	tx.Put(doomed.Key(old.Id), encode(&nspb.Doomed{Dir: old.Dir, Draft: draft[:]}))
}

// AttachIn is Attach for a file in a folder of the draft, at any depth.
func AttachIn(tx *kv.Txn, draft ID, folder, name string, ref []byte) error {
	file, err := decode[nspb.Ref](ref)
	if err != nil {
		return err
	}
	if err := checkName(name); err != nil {
		return err
	}
	if _, err := openDraft(tx, draft); err != nil {
		return err
	}
	parent, err := draftPath(tx, draft, folder, file.Owner)
	if err != nil {
		return err
	}
	old, err := get[nspb.Entry](tx, entryKey(parent, name))
	if err != nil {
		return err
	}
	if old != nil && idOf(old.Id) == idOf(file.Id) {
		return nil
	}
	if err := checkUnnamed(tx, draft, name, file); err != nil {
		return err
	}
	if old != nil {
		discard(tx, draft, entryKey(parent, name), old)
	}
	return addFile(tx, parent, name, file)
}

// checkUnnamed refuses a file that was attached before, since purging one name would empty the other.
func checkUnnamed(tx *kv.Txn, draft ID, name string, file *nspb.Ref) error {
	if file.Id == nil {
		return nil
	}
	if idOf(file.Draft) != draft {
		return Refuse(fs.ErrInvalid, "%s was not written under this draft", name)
	}
	_, unnamed, err := tx.Get(doomed.Key(file.Id))
	if err == nil && !unnamed && file.Page != nil {
		var listed bool
		_, listed, err = tx.Get(pageKey(idOf(file.Id), file.Size))
		unnamed = !listed
	}
	if err == nil && !unnamed {
		return Refuse(fs.ErrInvalid, "the file meant for %s has another name already", name)
	}
	return err
}

// Item is a written file, or if Ref is nil an empty folder, that is to go into a folder.
type Item struct {
	Folder ID
	Name   string
	Ref    []byte
	// ID is that of the new folder.
	ID ID
	// Modified, unless it is zero, is the time that Create gives the file in place of the present.
	Modified time.Time
}

// Fill adds items to a draft's folder, or to folders below it, with one read for all of them. In
// return the caller vouches that no name or file comes twice, and that each Folder is added too.
func Fill(tx *kv.Txn, draft ID, items []Item) error {
	if _, err := openDraft(tx, draft); err != nil {
		return err
	}
	for _, item := range items {
		if err := checkName(item.Name); err != nil {
			return err
		}
		if item.Ref == nil {
			link(tx, entryKey(item.Folder, item.Name), folderEntry(item.ID))
			continue
		}
		file, err := decode[nspb.Ref](item.Ref)
		if err != nil {
			return err
		}
		if err := addFile(tx, item.Folder, item.Name, file); err != nil {
			return err
		}
	}
	return nil
}

// AddPage stores a page of a file that has more blocks than its Ref can carry. The pages go with
// the draft unless the file gets a name first.
func AddPage(tx *kv.Txn, draft, file ID, page *nspb.Page) error {
	if _, err := openDraft(tx, draft); err != nil {
		return err
	}
	tx.Put(pageKey(file, End(page)), encode(page))
	tx.Put(doomed.Key(file[:]), encode(&nspb.Doomed{Draft: draft[:]}))
	return nil
}

// End returns the offset that follows a page.
func End(page *nspb.Page) int64 {
	end := page.Start + int64(len(page.Data))
	for _, b := range page.Blocks {
		end += b.Length
	}
	return end
}

// addFile names a written file, if its blocks cannot have been collected.
func addFile(tx *kv.Txn, folder ID, name string, file *nspb.Ref) error {
	entry, err := listFile(tx, folder, file)
	if err == nil {
		link(tx, entryKey(folder, name), entry)
	}
	return err
}

// listFile stores a written file's blocks for good, and returns the entry that the caller must link.
func listFile(tx *kv.Txn, folder ID, file *nspb.Ref) (*nspb.Entry, error) {
	id := idOf(file.Id)
	if file.Id == nil {
		id = folder.Near()
	} else if _, err := openDraft(tx, idOf(file.Draft)); err != nil {
		return nil, err
	}
	entry := &nspb.Entry{
		Id: id[:], Size: file.Size, Modified: time.Now().UnixNano(), Mode: file.Mode, Owner: cmp.Or(file.Owner, Login()),
		Replicas: file.Replicas, BlockSize: file.BlockSize, Paged: file.Size > 0 && file.Page == nil,
	}
	if blocks := file.Page.GetBlocks(); len(blocks) == 1 {
		entry.Sole = blocks[0]
	}
	if file.Id != nil {
		tx.Delete(doomed.Key(file.Id))
	}
	if file.Size > 0 && !entry.Paged {
		tx.Put(pageKey(id, file.Size), encode(file.Page))
		if len(file.Page.Data) > 0 {
			entry.Inline = pageKey(id, file.Size)
		}
	}
	return entry, nil
}

// PublishFolder names a draft's folder, and makes the folders above it. If the path exists the
// error wraps fs.ErrExist, unless replace is set, which moves what was there to the trash.
func PublishFolder(tx *kv.Txn, draft ID, path string, replace bool) error {
	if _, err := openDraft(tx, draft); err != nil {
		return err
	}
	at, err := makePlace(tx, path)
	if err != nil {
		return err
	}
	if at.entry != nil {
		if !replace {
			return Taken(at.path)
		}
		at.discard(tx)
	}
	tx.Delete(drafts.Key(draft[:]))
	link(tx, at.key(), folderEntry(draft))
	return nil
}

// PublishPart moves a file or a folder from a path within a draft to a free one in the tree, and
// makes the folders above that. The draft stays open.
func PublishPart(tx *kv.Txn, draft ID, part, to string) error {
	if _, err := openDraft(tx, draft); err != nil {
		return err
	}
	folder, name := path.Split(part)
	parent, err := draftPath(tx, draft, folder, "")
	if err != nil {
		return err
	}
	entry, err := get[nspb.Entry](tx, entryKey(parent, name))
	if entry == nil {
		return cmp.Or(err, Missing(part))
	}
	at, err := makePlace(tx, to)
	if err != nil {
		return err
	} else if at.entry != nil {
		return Taken(at.path)
	}
	tx.Delete(entryKey(parent, name))
	link(tx, at.key(), entry)
	return nil
}
