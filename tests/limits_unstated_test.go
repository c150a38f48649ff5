package tests

import (
	"fmt"
	"strings"
)

// unstatedLimits are inputs of which the manual states no limit, or whose cost grows faster than their size.
func unstatedLimits() []limit {
	return []limit{
		{what: "an endless config file", says: "1 MiB", try: withNumber("--config", "/dev/zero", "fs", "ls")},
		{what: "an endless ticket", says: "not a ticket", try: withNumber("--cluster", "/dev/zero", "fs", "ls")},
		{what: "endless parameters", says: "longer than", try: withNumber("pig", "--local", "-m", "/dev/zero", "-e", "")},
		{what: "deep JSON", far: mib, says: "depth", try: func(l *limitTrial, n int) error {
			return l.run("run", "wordcount", "--input-format", "jsonl", "-i", l.file("in", nested(n, "[", "", "]")))
		}},
		{what: "wide CSV", far: 4 * mib, says: "fields", try: func(l *limitTrial, n int) error {
			return l.run("run", "wordcount", "--input-format", "csv", "-i", l.file("in", strings.Repeat(",", n)))
		}},
		{what: "a long unknown name", far: mib, says: "no column", try: hiveScript(func(n int) string { return "SELECT " + letters(n) })},
		{what: "doublings of a variable", far: 60, says: "4 MiB", try: hiveScript(func(n int) string { return "SET v0=x;" + chained(n, "SET v#=${v@}${v@};") })},
		{what: "doublings of a sum", far: 60, try: hiveScript(func(n int) string {
			return "WITH t0 AS (SELECT 1 a)" + chained(n, ", t# AS (SELECT a + a a FROM t@)") + fmt.Sprintf(" SELECT a FROM t%d", n)
		})},
		{what: "doublings of an array", far: 40, says: "one value", try: hiveScript(func(n int) string {
			return "SET p2pmr.memory=64MiB; WITH t0 AS (SELECT array(1) a)" + chained(n, ", t# AS (SELECT array(a, a) a FROM t@)") + fmt.Sprintf(" SELECT a FROM t%d", n)
		})},
		{what: "doublings of a join", far: 40, try: hiveScript(func(n int) string {
			return "WITH t0 AS (SELECT 1 a)" + chained(n, ", t# AS (SELECT x.a FROM t@ x JOIN t@ y ON x.a = y.a)") + fmt.Sprintf(" SELECT a FROM t%d", n)
		})},
		{what: "doublings of a parameter", far: 60, says: "longer than", try: pigScript(func(n int) string { return "%declare v0 x\n" + chained(n, "%declare v# '$v@$v@'\n") })},
		{what: "doublings in a nested block", far: 60, try: pigScript(func(n int) string {
			return "r = FOREACH r0 { a0 = n + 1; " + chained(n, "a# = a@ + a@; ") + fmt.Sprintf("GENERATE a%d; }; DUMP r;", n)
		})},
	}
}
