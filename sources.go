// Package p2pmr holds the sources that `p2pmr new` writes out. Only a package at the root of the
// module can embed them. The client library is package api, and the job SDK is api/mr.
package p2pmr

import "embed"

// SDK holds api/mr, api/mr/mrtest, api/udf and all that they import from this module.
//
//go:embed go.mod go.sum api/mr api/udf api/hbase/model api/hbase/records
//go:embed coordinator/jobpb/*.go coordinator/local coordinator/plan coordinator/sched coordinator/task coordinator/worker
//go:embed shuffle/memory shuffle/run shuffle/sorter blocks/format blocks/fsys dht/durable dht/reserve dht/ring
var SDK embed.FS

// Starters holds a first job in each language, and first functions.
//
//go:embed docs/examples/wordcount/*.go docs/examples/python/*.py docs/examples/functions
var Starters embed.FS
