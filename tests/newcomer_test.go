package tests

import (
	"strings"
	"testing"

	"github.com/p2pmr/p2pmr/blocks/namespace"
)

func TestNewcomersMistakesNameTheWayOut(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	home := "/user/" + namespace.Login()
	c.must("fs", "mkdir", home+"/counts/part-0")
	for _, mistake := range []struct {
		code       int
		line, want string
	}{
		{2, "hbase shell", "did you mean `p2pmr table`?"},
		{2, "hive -e x", "use `p2pmr sql`"},
		{2, "ls /", "did you mean `p2pmr fs ls`?"},
		{2, "status", "`p2pmr cluster status` or `p2pmr job status`"},
		{2, "cluster stop", "did you mean `p2pmr cluster down`?"},
		{2, "clustre", "did you mean `p2pmr cluster`?"},
		{2, "fs -ls /", "takes no dash: `p2pmr fs ls`"},
		{2, "--version", "takes no dash: `p2pmr version`"},
		{2, "run -mapper cat", "needs two dashes: --mapper"},
		{2, "run --nonesuch", "unknown flag: --nonesuch"},
		{2, "run --mapper cat -i a.log b.log", "put --input before each input"},
		{2, "sql report.hql", "statements with -e, or a file of them with -f"},
		{1, "fs ls counts", "/counts does not exist (did you mean " + home + "/counts?)"},
		{1, "fs cat counts/part-*", "(did you mean " + home + "/counts/part-*?)"},
		{1, "fs ls /counts", "/counts does not exist; see"},
		{1, "fs ls other", "/other does not exist; see"},
		{1, "job submit cat -i " + home + " -o hbase://words", "table words; list or create tables with `p2pmr table`"},
	} {
		t.Run(mistake.line, func(t *testing.T) {
			c.run(strings.Fields(mistake.line)...).refused(t, mistake.code, mistake.want)
		})
	}
}
