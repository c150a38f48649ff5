package pig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/pig/stores"
	"github.com/p2pmr/p2pmr/api/query/pig/translate"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/site"
	"github.com/p2pmr/p2pmr/api/query/storage"
	"github.com/p2pmr/p2pmr/blocks/fsys"
)

// stagedIn returns the names of the files of a staged folder. Parts come in the order of their numbers.
func stagedIn(staged site.Staged, folder string) (names []string) {
	for _, file := range staged.Files() {
		if name, ok := strings.CutPrefix(file.Path, folder+"/"); ok {
			names = append(names, name)
		}
	}
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	return names
}

func partName(write *plan.Write, number int) string {
	return fmt.Sprintf(write.Name, number) + storage.Suffix(write.Table.Format)
}

// stageBeside stages what an output has besides its rows. One with none gets an empty part, since scripts name their parts.
func stageBeside(ctx context.Context, beside site.Staging, parts site.Staged, write *plan.Write, files map[string][]byte) error {
	err := stageFile(beside, path.Join(write.Folder, "_SUCCESS"), nil)
	for name, content := range files {
		err = errors.Join(err, stageFile(beside, path.Join(write.Folder, name), content))
	}
	if err != nil || len(stagedIn(parts, write.Folder)) > 0 || write.Table.Format.Foreign() {
		return err
	}
	file, err := beside.Create(path.Join(write.Folder, partName(write, 0)))
	if err != nil {
		return err
	}
	rows, err := storage.NewWriter(file, write.Table, &expr.Env{Context: ctx, Zone: time.UTC})
	if err == nil {
		err = rows.Close()
	}
	return errors.Join(err, file.Close())
}

func stageFile(staging site.Staging, name string, content []byte) error {
	file, err := staging.Create(name)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}

func publishAll(txn site.Txn, outputs []translate.Output, p *translate.Plan, parts, beside site.Staged) error {
	for i, out := range outputs {
		if fsys.IsTable(out.Path) { // its rows have been applied
			continue
		}
		folder := p.Writes[i].Folder
		if p.Targets[i].Overwrite {
			if err := txn.Remove(out.Path, false); err != nil {
				return err
			}
		}
		if err := publishParts(txn, parts, p.Writes[i], out.Path); err != nil {
			return err
		}
		// _SUCCESS, whose name is the shortest, comes last.
		for _, name := range slices.Backward(stagedIn(beside, folder)) {
			if err := txn.Publish(beside, path.Join(folder, name), fsys.Join(out.Path, name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// publishParts counts the parts of a folder from 0. They are staged with the numbers of their tasks, which all the STOREs of a job share.
func publishParts(txn site.Txn, parts site.Staged, write *plan.Write, dir string) error {
	names := stagedIn(parts, write.Folder)
	if last := len(names) - 1; last < 0 || names[last] == partName(write, last) { // which none in a key's folder is
		return publish(txn, parts, write.Folder, dir)
	}
	if entries, err := txn.List(dir); err != nil {
		return err
	} else if len(entries) > 0 {
		return fmt.Errorf("%s: %w", dir, fs.ErrExist)
	}
	counts := map[string]int{}
	for _, name := range names {
		folder, _ := path.Split(name)
		final := partName(write, counts[folder])
		if folder != "" {
			key := keyName(folder)
			final = fmt.Sprintf("%s/%[1]s-%04d%s", key, counts[folder], storage.Suffix(write.Table.Format))
		}
		counts[folder]++
		if err := txn.Publish(parts, path.Join(write.Folder, name), fsys.Join(dir, final)); err != nil {
			return err
		}
	}
	return nil
}

// keyName returns the name of the folder of a key of MultiStorage. Slashes stay escaped as in a partition's name,
// and so does a start that would hide the folder or lead out of its parent.
func keyName(partition string) string {
	key := strings.TrimSuffix(strings.TrimPrefix(partition, stores.Key+"="), "/")
	if strings.IndexAny(key, "._") == 0 {
		return fmt.Sprintf("%%%02X%s", key[0], key[1:])
	}
	return key
}

// publish names a staged file or folder. A folder with no files was never staged.
func publish(txn site.Txn, staged site.Staged, name, to string) error {
	if slices.ContainsFunc(staged.Files(), func(file fsys.Info) bool { return fsys.Holds(name, file.Path) }) {
		return txn.Publish(staged, name, to)
	}
	return txn.Mkdir(to)
}
