package ddl

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/p2pmr/p2pmr/api/query/catalog"
	"github.com/p2pmr/p2pmr/api/query/site"
	"github.com/p2pmr/p2pmr/blocks/fsys"
)

// Paths resolves the paths of a session. One that is Remote reaches nothing on this machine but a warehouse.
type Paths struct {
	Site   site.Site
	Remote bool
}

// Resolve is the site's, but for what the session may not reach.
func (p Paths) Resolve(name string, local bool) (string, error) {
	if scheme, _, err := site.SplitURI(name); err == nil && p.Remote && (local || scheme == site.Local) {
		return "", outOfReach(name)
	}
	resolved, err := p.Site.Resolve(name, local)
	if err != nil {
		return "", err
	}
	return resolved, p.Reach(resolved)
}

func outOfReach(name string) error {
	return fmt.Errorf("%s is on the server's own disk, which a remote session cannot use; put the files in the cluster", name)
}

// Reach refuses a resolved path that the session may not use.
func (p Paths) Reach(resolved string) error {
	if !p.Remote {
		return nil
	} else if _, local := p.OnDisk(resolved); !local {
		return nil
	}
	rest, within := strings.CutPrefix(p.real(resolved), p.real(p.Site.Warehouse())+"/")
	// Below the warehouse, a pattern could still name the catalog.
	if !within || strings.HasPrefix(rest, ".p2pmr") || strings.ContainsAny(strings.Split(rest, "/")[0], `*?[{\`) || strings.Contains(rest, "..") {
		return outOfReach(resolved)
	}
	return nil
}

// diskPrefix starts the resolved paths of this machine.
func (p Paths) diskPrefix() string {
	root, _ := p.Site.Resolve("/", true) // every site has this one
	return strings.TrimSuffix(root, "/")
}

// OnDisk returns the name of a resolved path on this machine, if it is there.
func (p Paths) OnDisk(resolved string) (string, bool) {
	name, ok := strings.CutPrefix(resolved, p.diskPrefix())
	return name, ok && !fsys.IsObject(resolved)
}

// real follows the links of a path on this machine, as far as it exists.
func (p Paths) real(resolved string) string {
	name, local := p.OnDisk(resolved)
	if !local {
		return resolved
	}
	for rest := ""; ; name, rest = filepath.Dir(name), filepath.Join(filepath.Base(name), rest) {
		if target, err := filepath.EvalSymlinks(name); err == nil {
			return p.diskPrefix() + filepath.Join(target, rest)
		} else if name == filepath.Dir(name) {
			return resolved
		}
	}
}

// claim is a folder that only its owner may remove. The owner is a table's ID, a database's name after a dot, or nobody.
type claim struct {
	path, what, owner string
	// partitioned is a table whose partitions in this folder are yet to be claimed one by one.
	partitioned *catalog.Table
}

func (tx *Txn) listClaims() (all []claim, _ error) {
	add := func(folder, what, owner string) {
		all = append(all, claim{path: tx.real(folder), what: what, owner: owner})
	}
	add(tx.Site.Warehouse(), "the warehouse", "")
	if home, err := os.UserHomeDir(); err == nil {
		add(tx.diskPrefix()+home, "a home folder", "")
	}
	if here, err := os.Getwd(); err == nil {
		add(tx.diskPrefix()+here, "the current folder", "")
	}
	databases, err := tx.Databases()
	if err != nil {
		return nil, err
	}
	for _, db := range databases {
		add(db.Location, "the folder of the database "+db.Name, "."+db.Name)
	}
	tables, err := tx.Tables("")
	for _, t := range tables {
		if t.Kind == catalog.View {
			continue
		}
		folders, err := tx.folders(t)
		if err != nil {
			return nil, err
		}
		for _, folder := range slices.Backward(folders) {
			add(folder, "the folder of the table "+t.FullName(), t.ID)
		}
		if len(t.PartitionKeys) > 0 {
			all[len(all)-1].partitioned = t
		}
	}
	return all, err
}

// folders returns that of a table, and those of its partitions that lie outside it.
func (tx *Txn) folders(t *catalog.Table) ([]string, error) {
	folders := []string{t.Location}
	if !scattered(t) {
		return folders, nil
	}
	parts, err := tx.Partitions(t)
	for _, p := range parts {
		if folder := t.LayoutOf(p).Location; !fsys.Holds(t.Location, folder) {
			folders = append(folders, folder)
		}
	}
	return folders, err
}

// keptError says why a folder must stay.
type keptError struct{ folder, why string }

func (e *keptError) Error() string {
	return fmt.Sprintf("%s %s, so its files are never removed or moved; use a folder that holds nothing else", e.folder, e.why)
}

// Removable refuses a folder that holds what is not its owner's.
func (tx *Txn) Removable(folder, owner string) (err error) {
	if err := tx.Reach(folder); err != nil {
		return err
	}
	name := tx.real(folder)
	plain, local := tx.OnDisk(name)
	if !local {
		plain = name
	}
	switch parent := path.Dir(plain); {
	case plain == "/" || fsys.IsObject(name) && !strings.Contains(name[len(fsys.ObjectPrefix):], "/"):
		return &keptError{folder, "is the root"}
	case slices.Contains([]string{"/user", "/home", "/Users"}, parent) || slices.Contains([]string{"/user", "/home", "/Users", "/root"}, plain):
		return &keptError{folder, "is or holds a home folder"}
	}
	if tx.claims == nil {
		if tx.claims, err = tx.listClaims(); err != nil {
			return err
		}
	}
	for i := 0; i < len(tx.claims); i++ { // which may grow
		switch c := &tx.claims[i]; {
		case c.owner == owner && owner != "":
		case fsys.Holds(name, c.path):
			return &keptError{folder, "is or holds " + c.what}
		case c.partitioned != nil && fsys.Holds(c.path, name):
			if err := tx.claimPartitions(c); err != nil {
				return err
			}
		}
	}
	return nil
}

// claimPartitions is put off until another's folder lies within a table's, since a table may have very many.
func (tx *Txn) claimPartitions(c *claim) error {
	t := c.partitioned
	c.partitioned = nil
	parts, err := tx.Partitions(t)
	for _, p := range parts {
		tx.claims = append(tx.claims, claim{path: tx.real(t.LayoutOf(p).Location), what: "a partition of the table " + t.FullName(), owner: t.ID})
	}
	return err
}

// discard removes the folder of what is being dropped. One that must stay is left, with a warning.
func (tx *Txn) discard(folder, owner string, purge bool) error {
	var kept *keptError
	if err := tx.Removable(folder, owner); errors.As(err, &kept) {
		tx.warnf("%s was left in place, since it %s", folder, kept.why)
		return nil
	} else if err != nil {
		return err
	}
	return tx.Files.Remove(folder, purge)
}

// release ends the claims of a table that is gone.
func (tx *Txn) release(t *catalog.Table) {
	tx.claims = slices.DeleteFunc(tx.claims, func(c claim) bool { return c.owner == t.ID })
}
