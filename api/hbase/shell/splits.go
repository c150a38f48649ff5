package shell

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strings"

	"github.com/p2pmr/p2pmr/api/query/source"
)

// maxRegions bounds what NUMREGIONS makes the shell compute. The cluster has its own limit.
const maxRegions = 1 << 16

// splitPlan is what create is told of a table's first regions.
type splitPlan struct {
	given            [][]byte
	count, algorithm *value
}

func (p *splitPlan) addOptions(c *call, known options) options {
	known["NUMREGIONS"] = func(v value) { p.count = &v }
	known["SPLITALGO"] = func(v value) { p.algorithm = &v }
	known["SPLITS"] = func(v value) {
		for _, item := range c.items(v) {
			p.given = append(p.given, unescape(c.text(item)))
		}
	}
	known["SPLITS_FILE"] = func(v value) {
		file, err := c.ReadFile(c.text(v))
		if err != nil {
			c.fail(v, "%w", err)
			return
		}
		for line := range strings.SplitSeq(file.Content, "\n") {
			if strings.Trim(line, " \t") != "" {
				p.given = append(p.given, unescape(line))
			}
		}
	}
	return known
}

func (p *splitPlan) keys(c *call) (keys [][]byte) {
	if p.count == nil && p.algorithm == nil {
		return p.given
	} else if p.count == nil || p.algorithm == nil || p.given != nil {
		c.fail(value{at: c.at}, "NUMREGIONS and SPLITALGO go together, and without SPLITS")
		return nil
	}
	algorithms := map[string]func(i, n uint64) []byte{
		"HexStringSplit":     func(i, n uint64) []byte { return fmt.Appendf(nil, "%08x", (1<<32)/n*i) },
		"DecimalStringSplit": func(i, n uint64) []byte { return fmt.Appendf(nil, "%08d", 100_000_000/n*i) },
		"UniformSplit": func(i, n uint64) []byte {
			step, _ := bits.Div64(1, 0, n)
			return binary.BigEndian.AppendUint64(nil, step*i)
		},
	}
	n, name := uint64(c.number(*p.count, 1, maxRegions)), c.text(*p.algorithm)
	key := algorithms[name]
	if key == nil {
		names := slices.Sorted(maps.Keys(algorithms))
		c.fail(*p.algorithm, "SPLITALGO is one of %s%s", strings.Join(names, ", "), source.Suggest(name, names))
		return nil
	}
	for i := uint64(1); i < n; i++ {
		keys = append(keys, key(i, n))
	}
	return keys
}
