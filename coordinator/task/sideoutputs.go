package task

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"

	"github.com/p2pmr/p2pmr/blocks/format"
	"github.com/p2pmr/p2pmr/coordinator/jobpb"
	"github.com/p2pmr/p2pmr/coordinator/plan"
)

// maxSideOutputs keeps what one attempt adds to the output within a transaction.
const maxSideOutputs = 250

var partName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^part-\d{5,}(\.(gz|deflate|bz2|zst|snappy|lz4))?$`) })

// SideOutputs is the folder, within an attempt's scratch, whose files join the job's output if
// the attempt wins. A program that offers that makes the folder.
func SideOutputs(scratch string) string { return filepath.Join(scratch, "output") }

// Assignment is the attempt as the scheduler handed it out.
func (t *Task) Assignment() *jobpb.Assignment { return t.order.Assignment }

// outputFolder reads SideOutputs. No link that a task leaves leads out of its scratch, and no pipe blocks.
type outputFolder struct{ scratch *os.Root }

func (o outputFolder) Open(name string) (fs.File, error) {
	return o.scratch.OpenFile(filepath.Join(SideOutputs(""), name), os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// ListSideOutputs returns the paths, within SideOutputs, of the files that an attempt has left there.
func ListSideOutputs(order *jobpb.Order) (names []string, err error) {
	root, err := os.OpenRoot(order.Scratch)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	dir := outputFolder{root}
	err = fs.WalkDir(dir, ".", func(name string, entry fs.DirEntry, err error) error {
		top, _, _ := strings.Cut(name, "/")
		switch {
		case name == "." && errors.Is(err, fs.ErrNotExist):
			return nil
		case name == "." && (err != nil || !entry.IsDir()):
			return errors.New("the task's output folder is no longer a folder that can be read; write files into it, and leave it in place")
		case err != nil || entry.IsDir():
			return err
		case !entry.Type().IsRegular():
			return fmt.Errorf("%s in the task's output folder is no plain file; copy its content there instead", name)
		case top == plan.SuccessName || partName().MatchString(top) && order.Spec.OutputFormat != string(format.Null):
			return fmt.Errorf("%s in the task's output folder has a name that the job itself writes; choose another", name)
		case order.Spec.Output == "":
			return fmt.Errorf("the task wrote %s in its output folder, which stdout cannot hold; name a folder with --output", name)
		case len(names) == maxSideOutputs:
			return Hopeless(fmt.Errorf("the task wrote more than %d files in its output folder; use more tasks, or pack the files", maxSideOutputs))
		}
		names = append(names, name)
		return nil
	})
	return names, err
}
