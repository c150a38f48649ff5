package main

import (
	"fmt"
	"iter"
	"strings"

	"github.com/spf13/cobra"
)

// checkDashes refuses a long flag with one dash, as Hadoop writes them. The parser would read -input as -i nput.
func checkDashes(cmd *cobra.Command, args []string) error {
	streaming := map[string]string{
		"numReduceTasks": "reducers", "inputformat": "input-format", "inputreader": "input-format", "outputformat": "output-format",
		"files": "file", "cacheFile": "file", "archives": "archive", "cacheArchive": "archive", "cmdenv": "env", "jobconf": "define",
		"partitioner": "partition-fields", "lazyOutput": "lazy-output",
		"io": "", "info": "", "reducedebug": "", // which we lack, and which would pass for -i or -r
	}
	for i := range flagsIn(cmd, args) {
		name, _, _ := strings.Cut(args[i][1:], "=")
		switch ours, known := streaming[name]; {
		case isLongFlag(cmd, name):
			return fmt.Errorf("-%s needs two dashes: --%[1]s", name)
		case !known || cmd.Flag("mapper") == nil:
		case ours != "":
			return fmt.Errorf("-%s is Hadoop's option; use --%s, or give the whole line to `p2pmr mapred streaming`", name, ours)
		default:
			return fmt.Errorf("-%s is Hadoop's option; give the whole line to `p2pmr mapred streaming`", name)
		}
	}
	return nil
}

// isLongFlag knows of --help, which a command gets only when it runs.
func isLongFlag(cmd *cobra.Command, name string) bool { return name == "help" || cmd.Flag(name) != nil }

// flagsIn yields the places of the words that are flags, and not their values. The caller may respell each.
func flagsIn(cmd *cobra.Command, args []string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := 0; i < len(args) && args[i] != "--"; i++ {
			if !strings.HasPrefix(args[i], "-") {
				continue
			} else if !yield(i) {
				return
			} else if takesNextWord(cmd, args[i]) {
				i++
			}
		}
	}
}

func takesNextWord(cmd *cobra.Command, word string) bool {
	if name, long := strings.CutPrefix(word, "--"); long {
		flag := cmd.Flag(name)
		return flag != nil && flag.NoOptDefVal == ""
	}
	for i := 1; i < len(word); i++ {
		if flag := cmd.Flags().ShorthandLookup(word[i : i+1]); flag == nil || flag.NoOptDefVal == "" {
			return flag != nil && i == len(word)-1
		}
	}
	return false
}
