package webhdfs

import (
	"cmp"
	"io/fs"
	"math"
	"net/url"
	"strconv"
	"strings"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/blocks/client"
)

// absent stands for a number that was not given.
const absent = -1

// params is a request's query. As in Hadoop, names, operations and switches are read in any case,
// and unknown names are ignored.
type params struct {
	op, user                 string
	owner, group             string
	destination, sources     string
	startAfter, renameOption string

	// data marks the second of two steps.
	data, noRedirect                   bool
	overwrite, recursive, createParent bool

	offset, length, newLength          int64
	replication, blockSize, permission int64
	modified, accessed                 int64 // milliseconds since 1970
}

func parse(raw string) (params, error) {
	values, err := url.ParseQuery(strings.ReplaceAll(raw, ";", "%3B")) // a name may hold one, and Go takes none bare
	if err != nil {
		return params{}, invalid("the query is malformed; write a %% in it as %%25")
	}
	q := query{values: map[string]string{}}
	for name := range values {
		q.values[strings.ToLower(name)] = values.Get(name)
	}
	p := params{
		op: strings.ToUpper(q.values["op"]), user: cmp.Or(q.values["doas"], q.values["user.name"]),
		owner: q.values["owner"], group: q.values["group"],
		destination: q.values["destination"], sources: q.values["sources"],
		startAfter: q.values["startafter"], renameOption: strings.ToUpper(q.values["renameoptions"]),

		data: q.boolean("data", false), noRedirect: q.boolean("noredirect", false),
		overwrite: q.boolean("overwrite", false), recursive: q.boolean("recursive", false),
		createParent: q.boolean("createparent", true),

		offset:      q.number("offset", 10, 0, math.MaxInt64),
		length:      q.number("length", 10, 0, math.MaxInt64),
		newLength:   q.number("newlength", 10, 0, math.MaxInt64),
		replication: q.number("replication", 10, 1, client.MaxReplicas),
		blockSize:   q.number("blocksize", 10, client.MinBlockSize, client.MaxBlockSize),
		permission:  q.number("permission", 8, 0, 0o1777),
		modified:    q.number("modificationtime", 10, absent, math.MaxInt64),
		accessed:    q.number("accesstime", 10, absent, math.MaxInt64),
	}
	return p, q.err
}

// sticky is where Hadoop, like Unix, has what Go calls fs.ModeSticky.
const sticky = 0o1000

func (p params) mode(preset fs.FileMode) fs.FileMode {
	if p.permission == absent {
		return preset
	}
	mode := fs.FileMode(p.permission).Perm()
	if p.permission&sticky != 0 {
		mode |= fs.ModeSticky
	}
	return mode
}

// permission undoes mode.
func permission(mode fs.FileMode) string { return strconv.FormatUint(uint64(api.OctalMode(mode)), 8) }

func (p params) home() string { return "/user/" + cmp.Or(p.user, "dr.who") }

// query reads values, and keeps the first error.
type query struct {
	values map[string]string
	err    error
}

func (q *query) boolean(name string, preset bool) bool {
	switch strings.ToLower(q.values[name]) {
	case "":
		return preset
	case "true":
		return true
	case "false":
		return false
	}
	q.refuse(name, "true or false")
	return false
}

func (q *query) number(name string, base int, least, most int64) int64 {
	text := q.values[name]
	if text == "" || text == "null" {
		return absent
	}
	n, err := strconv.ParseInt(text, base, 64)
	if err != nil || n < least || n > most {
		q.refuse(name, "a number from "+strconv.FormatInt(least, base)+" to "+strconv.FormatInt(most, base))
	}
	return n
}

func (q *query) refuse(name, wanted string) {
	q.err = cmp.Or(q.err, invalid("the parameter %s is %.64q; give %s", name, q.values[name], wanted))
}
