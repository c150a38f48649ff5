package api

import (
	"cmp"
	"slices"
	"strings"

	"github.com/p2pmr/p2pmr/api/hbase/filter"
	"github.com/p2pmr/p2pmr/api/hbase/records"
	"github.com/p2pmr/p2pmr/blocks/format"
	"github.com/p2pmr/p2pmr/blocks/fsys"
	"github.com/p2pmr/p2pmr/blocks/s3"
	"github.com/p2pmr/p2pmr/coordinator/jobpb"
)

// allFiles is the cluster's files and tables, the object store, and local files.
func (c *Client) allFiles(local fsys.FS) fsys.FS {
	return records.Files{Tables: c.Tables, Others: s3.Beside(bothFiles{c.files, local})}
}

// cutTable parts an input that is a table into its NAME=, if it has one, and its address.
func cutTable(input string) (name, address string, ok bool) {
	if fsys.IsTable(input) {
		return "", input, true
	}
	name, address, _ = strings.Cut(input, "=")
	return name + "=", address, fsys.IsTable(address)
}

// refuseTables is for a job that runs with no cluster.
func (j *Job) refuseTables() error {
	for _, path := range append(slices.Clip(j.Inputs), j.Output) {
		if _, address, ok := cutTable(path); ok {
			return Usagef("%s is a table, and only a cluster has those; use `p2pmr job submit`", address)
		}
	}
	return nil
}

// checkTables refuses what cannot be done with a job's tables, and has the built-ins read just what they need.
func (j *Job) checkTables() error {
	j.Inputs = slices.Clone(j.Inputs)
	for i, input := range j.Inputs {
		name, address, ok := cutTable(input)
		if !ok {
			continue
		}
		a, err := records.ParseAddress(address)
		if err != nil {
			return Usagef("%v", err)
		}
		switch j.Program {
		case "export":
			a.Versions = cmp.Or(a.Versions, records.AllVersions)
		case "rowcount":
			a.Filter = cmp.Or(a.Filter, records.KeysOnly)
		}
		j.Inputs[i] = name + a.String()
		if a.Filter != "" {
			if _, err := filter.Parse(a.Filter); err != nil {
				return Usagef("the filter of %s: %v", address, err)
			}
		}
	}
	if j.Program == "rowcount" && !j.MapOnly {
		j.Reducers = cmp.Or(j.Reducers, 1)
	}
	if !fsys.IsTable(j.Output) {
		return nil
	}
	a, err := records.ParseAddress(j.Output)
	switch {
	case err != nil:
		return Usagef("%v", err)
	case strings.Contains(j.Output, "?"):
		return Usagef("the output %s has options, which are for reading; name only the table", j.Output)
	case j.Overwrite:
		return Usagef("--overwrite does not empty a table; drop it, and truncate the table first if you mean to")
	case j.Profile || cmp.Or(j.Compress, "none") != "none" || cmp.Or(j.OutputFormat.Kind, format.Text) != format.Text || j.OutputFormat.Separator != "":
		return Usagef("a table takes plain lines; drop --compress, --output-format and --profile")
	}
	j.Output, j.NoTwins = a.String(), true
	return nil
}

// checkTableOutput refuses a program with several outputs, if they would all go to one table.
func (s *staged) checkTableOutput() error {
	if fsys.IsTable(s.spec.Output) && slices.ContainsFunc(s.shape.Steps, func(step *jobpb.Step) bool { return step.Output != "" }) {
		return Usagef("the job has named outputs, which a table cannot keep apart; name a folder with --output")
	}
	return nil
}
