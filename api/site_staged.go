package api

import (
	"context"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/p2pmr/p2pmr/blocks/client"
	"github.com/p2pmr/p2pmr/blocks/fsys"
	"github.com/p2pmr/p2pmr/blocks/namespace"
	"github.com/p2pmr/p2pmr/coordinator/plan"
	"github.com/p2pmr/p2pmr/dht/kv"
)

// drafted is a site.Staged in a draft of the cluster.
type drafted struct {
	files  *Files
	id     namespace.ID
	listed []fsys.Info
	close  func() error
}

func (d *drafted) draft() (namespace.ID, error) { return d.id, nil }
func (d *drafted) Close() error                 { return d.close() }

// Files puts part-100000 after part-99999.
func (d *drafted) Files() []fsys.Info {
	return slices.SortedFunc(slices.Values(d.listed), func(a, b fsys.Info) int {
		if !strings.Contains(a.Path+b.Path, "/") && len(a.Path) != len(b.Path) {
			return len(a.Path) - len(b.Path)
		}
		return strings.Compare(a.Path, b.Path)
	})
}

func (d *drafted) Open(ctx context.Context, file fsys.Info) (fsys.File, error) {
	return d.files.client.Open(ctx, file)
}

func (d *drafted) list(ctx context.Context) error {
	const top = "/result"
	for file, err := range d.files.Walk(ctx, FileInfo{Info: fsys.Info{Path: top, Dir: true}, ID: d.id}) {
		if err != nil {
			return err
		}
		if file.Path = strings.TrimPrefix(file.Path, top+"/"); !file.Dir && file.Path != plan.SuccessName {
			d.listed = append(d.listed, file.Info)
		}
	}
	d.listed = d.Files()
	return nil
}

func (d *drafted) copy(ctx context.Context, w io.Writer, file fsys.Info) error {
	return d.files.Copy(ctx, w, FileInfo{Info: file})
}

// drafting is a site.Staging.
type drafting struct {
	drafted
	ctx  context.Context
	kept *client.Draft
	// folders has those that were made, by path. waiting, of about so many bytes, is not in the draft yet.
	folders map[string]namespace.ID
	waiting []namespace.Item
	bytes   int
}

// draft returns the draft's ID, once all that was written has its name there.
func (d *drafting) draft() (namespace.ID, error) {
	if len(d.waiting) > 0 {
		if err := kv.Update(d.ctx, d.files.cluster, func(tx *kv.Txn) error { return namespace.Fill(tx, d.id, d.waiting) }); err != nil {
			return d.id, err
		}
	}
	d.waiting, d.bytes = nil, 0
	return d.id, nil
}

// add has a file, or with no ref a folder, wait for its name. It returns the ID that a folder gets.
func (d *drafting) add(name string, ref []byte) namespace.ID {
	parent := d.id
	if dir := path.Dir(name); dir != "." {
		var made bool
		if parent, made = d.folders[dir]; !made {
			parent = d.add(dir, nil)
			d.folders[dir] = parent
		}
	}
	item := namespace.Item{Folder: parent, Name: path.Base(name), Ref: ref}
	if ref == nil {
		item.ID = d.id.Near()
	}
	d.waiting, d.bytes = append(d.waiting, item), d.bytes+len(ref)+5*len(item.Name)+itemBytes
	return item.ID
}

func (d *drafting) Create(name string) (io.WriteCloser, error) {
	return &draftFile{d.kept.Write(d.ctx, client.Options{}), d, name}, nil
}

type draftFile struct {
	*client.Writer
	in   *drafting
	name string
}

func (f *draftFile) Close() error {
	defer f.Abort()
	file, err := f.Finish()
	if err != nil {
		return err
	}
	file.Path = f.name
	f.in.listed = append(f.in.listed, file)
	if f.in.add(path.Join(".", f.name), file.Ref); len(f.in.waiting) >= batchItems || f.in.bytes > kv.MaxBatch*2/3 {
		_, err = f.in.draft()
	}
	return err
}
