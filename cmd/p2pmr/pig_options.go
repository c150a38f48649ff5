package main

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"
)

// respellPig makes Pig's long options, which have one dash, flags of ours.
func respellPig(cmd *cobra.Command, args []string) {
	others := map[string]string{"param_file": "param-file", "dryrun": "dry-run"}
	for i := range flagsIn(cmd, args) {
		name, _, _ := strings.Cut(strings.TrimLeft(args[i], "-"), "=")
		if own := cmp.Or(others[name], name); isLongFlag(cmd, own) {
			args[i] = "--" + own + strings.TrimLeft(args[i], "-")[len(name):]
		}
	}
}
