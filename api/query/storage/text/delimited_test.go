package text

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/api/query/vec"
)

// Lines of any number of fields are cut as strings.Split cuts them, whichever way their separators are found.
func TestDelimitedAgreesWithSplit(t *testing.T) {
	random, text := rand.New(rand.NewPCG(3, 4)), types.Of(types.String)
	for round := range 60 {
		separator, ending, wanted := []string{"|", "|", "<>"}[round%3], []string{"\n", "\r\n"}[round/3%2], 1+random.IntN(6)
		lines, count := make([]string, 1+random.IntN(3*vec.Size)), 3
		for i := range lines {
			if random.IntN(4) == 0 {
				count = 1 + random.IntN(8)
			}
			fields := make([]string, count)
			for k := range fields {
				fields[k] = strings.Repeat(string(rune('a'+k)), random.IntN(4))
			}
			lines[i] = strings.Join(fields, separator)
		}
		decoder, err := NewDelimited(Config{Columns: slices.Repeat([]types.Field{{Type: text}}, 6), Options: map[string]string{"field.delim": separator}, Wanted: wanted})
		if err != nil {
			t.Fatal(err)
		}
		first := 0
		err = NewReader(Framing{}, decoder, 1).ReadStream("lines", strings.NewReader(strings.Join(lines, ending)+ending), func(rows int) error {
			for column := range wanted {
				v := vec.New(text, rows)
				if err := decoder.Load(column, vec.All(rows), v); err != nil {
					return err
				}
				for row, line := range lines[first : first+rows] {
					var want types.Value
					if fields := strings.Split(line, separator); column < len(fields) {
						want = fields[column]
					}
					if got := v.Value(row); got != want {
						t.Fatalf("field %d of %q is %v", column, line, got)
					}
				}
			}
			first += rows
			return nil
		})
		if err != nil || first != len(lines) {
			t.Fatalf("read %d of %d lines: %v", first, len(lines), err)
		}
	}
}
