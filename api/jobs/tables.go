package jobs

import "github.com/p2pmr/p2pmr/api/mr"

// RowCount counts the rows of a table, or of an export.
func RowCount(j *mr.Job) {
	ones := mr.Map(mr.TableRows(j.Input()), func(_ []byte, _ []mr.Cell, out *mr.Out[string, int64]) { out.Emit("rows", 1) })
	mr.Sum(ones.Setup(func(out *mr.Out[string, int64]) { out.Emit("rows", 0) })).Write(j.Output())
}

// The most that one write takes of a wide row. Both are well within what a table takes at once.
const (
	writeCells = 1000
	writeBytes = 1 << 20
)

// Export copies a table's rows with their timestamps, one to a line unless they go to a table.
func Export(j *mr.Job) {
	if j.WritesTable() {
		Import(j)
		return
	}
	mr.WriteRows(mr.Changes(j.Input()), j.Output())
}

// Import applies lines of rows, and a wide one in several writes.
func Import(j *mr.Job) {
	mr.WriteRows(mr.Map(mr.Changes(j.Input()), func(key []byte, changes []mr.Change, out *mr.Out[[]byte, []mr.Change]) {
		for len(changes) > 0 {
			n := 0
			for size := 0; n < min(len(changes), writeCells) && size < writeBytes; n++ {
				size += len(key) + len(changes[n].Family) + len(changes[n].Qualifier) + len(changes[n].Value)
			}
			out.Emit(key, changes[:n])
			changes = changes[n:]
		}
	}), j.Output())
}
