package jobs_test

import (
	"strings"
	"testing"

	"github.com/p2pmr/p2pmr/api/jobs"
	"github.com/p2pmr/p2pmr/api/mr/mrtest"
)

const (
	ada = "ada\tf:name=Ada\tf:age=36"
	hal = "hal\tf:name=Hal\tf:age=9"
)

func TestFilesAsPeopleSaveThemGiveTheSameRows(t *testing.T) {
	columns := mrtest.Param("importtsv.columns", "HBASE_ROW_KEY, f:name, f:age")
	for given, separator := range map[string]string{"\t": "\t", `\t`: "\t", `\x01`: "\x01", `\`: `\`, ",": ","} {
		saved := strings.ReplaceAll("\uFEFFada|Ada|36\r\n\r\n||\r\n  \r\n | |||\r\nhal|Hal|9", "|", separator)
		mrtest.Run(t, jobs.ImportTSV, columns, mrtest.Param("importtsv.separator", given), mrtest.In(saved)).Want(ada, hal)
	}
	saved := mrtest.In("\uFEFF" + ada + "\r\n\r\n\t\t\r\n \r\n" + hal)
	mrtest.Run(t, jobs.Import, saved).Want(ada, hal)
	mrtest.Run(t, jobs.RowCount, saved).Want("rows\t2")
}

func TestImportTSVSaysWhatIsWrong(t *testing.T) {
	for _, test := range []struct{ name, value, line, want string }{
		{"separator", ",", `ada,"Lovelace, Ada",36`, "the line has 4; for quotes"},
		{"separator", ";", "ada,Ada,36", "the line has 1; for quotes"},
		{"separator", ",", ",Ada,36", "row key is empty"},
		{"columns", "f:name", "", "needs a row key"},
		{"dry.run", "true", "", "no dry.run"},
		{"bulk.output", "/files", "", "or bulk.output"},
		{"mapper.class", "Mine", "", "--mapper"},
	} {
		err := mrtest.Fail(t, jobs.ImportTSV, mrtest.Param("importtsv.columns", "HBASE_ROW_KEY,f:name,f:age"),
			mrtest.Param("importtsv."+test.name, test.value), mrtest.In(test.line))
		if !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), ".go:") {
			t.Errorf("%v gave %v", test, err)
		}
	}
}
