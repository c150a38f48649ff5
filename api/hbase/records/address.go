package records

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"net/url"
	"strconv"
	"strings"

	"github.com/p2pmr/p2pmr/api/hbase/model"
	"github.com/p2pmr/p2pmr/blocks/fsys"
)

// AllVersions asks for every version that a column has.
const AllVersions = math.MaxInt32

// KeysOnly is a filter that leaves each row one empty cell.
const KeysOnly = "FirstKeyOnlyFilter() AND KeyOnlyFilter()"

// Address is a table, and what to read of it. Its Limit holds for each region, and it has no Prefix.
type Address struct {
	Table string
	model.Scan
}

// ParseAddress reads hbase://TABLE?NAME=VALUE&..., in whose values %NN is a byte.
func ParseAddress(path string) (a Address, err error) {
	table, options, _ := strings.Cut(strings.TrimPrefix(path, fsys.TablePrefix), "?")
	if a.Table = strings.TrimSuffix(table, "/"); a.Table == "" || strings.Contains(a.Table, "/") {
		return a, fmt.Errorf("%s names no table; write hbase://TABLE or hbase://NAMESPACE:TABLE", path)
	}
	for option := range strings.SplitSeq(options, "&") {
		name, value, _ := strings.Cut(option, "=")
		values := []string{value}
		if name == "columns" {
			values = strings.Split(value, ",")
		}
		for i := 0; i < len(values) && option != "" && err == nil; i++ {
			if value, err = url.PathUnescape(values[i]); err != nil {
				err = errors.New("write a % as %25")
			} else {
				err = a.Set(name, value)
			}
		}
		if err != nil {
			return a, fmt.Errorf("%s in %s is not valid; %w", option, path, err)
		}
	}
	return a, nil
}

// Set takes one option.
func (a *Address) Set(name, value string) error {
	switch name {
	case "columns":
		column := model.ParseColumn(value)
		if column.Family == "" {
			return errors.New("give each column as FAMILY or FAMILY:QUALIFIER")
		}
		a.Columns = append(a.Columns, column)
	case "start":
		a.Narrow([]byte(value), nil)
	case "stop":
		a.Narrow(nil, []byte(value))
	case "prefix":
		a.Narrow([]byte(value), model.PrefixEnd([]byte(value)))
	case "filter":
		a.Filter = value
	case "versions", "limit", "since", "until":
		return a.setNumber(name, value)
	default:
		return errors.New("the options are columns, start, stop, prefix, filter, versions, since, until and limit, and an & in a value is %26")
	}
	return nil
}

func (a *Address) setNumber(name, value string) error {
	n, err := strconv.ParseInt(value, 10, 64)
	if name == "versions" && value == "all" {
		n, err = AllVersions, nil
	}
	timed := name == "since" || name == "until"
	if err != nil || n < 0 || n == 0 && !timed {
		return errors.New("give a positive whole number")
	}
	if timed && a.Times == nil {
		a.Times = &[2]int64{0, math.MaxInt64}
	}
	switch name {
	case "versions":
		a.Versions = int(min(n, AllVersions))
	case "limit":
		a.Limit = n
	case "since":
		a.Times[0] = n
	default:
		a.Times[1] = n
	}
	return nil
}

// Narrow keeps to those of the rows that are also from start up to stop. An empty one is no bound.
func (a *Address) Narrow(start, stop []byte) {
	if bytes.Compare(start, a.Start) > 0 {
		a.Start = start
	}
	if len(stop) > 0 && (len(a.Stop) == 0 || bytes.Compare(stop, a.Stop) < 0) {
		a.Stop = stop
	}
}

// String returns what ParseAddress reads. It has no slash after the scheme's.
func (a Address) String() string {
	escape := func(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }
	var options, columns []string
	add := func(wanted bool, name string, value any) {
		if wanted {
			options = append(options, fmt.Sprint(name, "=", value))
		}
	}
	for _, c := range a.Columns {
		name := escape(c.Family)
		if !c.WholeFamily {
			name += ":" + escape(string(c.Qualifier))
		}
		columns = append(columns, name)
	}
	add(len(columns) > 0, "columns", strings.Join(columns, ","))
	add(len(a.Start) > 0, "start", escape(string(a.Start)))
	add(len(a.Stop) > 0, "stop", escape(string(a.Stop)))
	add(a.Filter != "", "filter", escape(a.Filter))
	add(a.Versions > 0, "versions", a.Versions)
	add(a.Limit > 0, "limit", a.Limit)
	if a.Times != nil {
		add(true, "since", a.Times[0])
		add(true, "until", a.Times[1])
	}
	return strings.TrimSuffix(fsys.TablePrefix+a.Table+"?"+strings.Join(options, "&"), "?")
}
