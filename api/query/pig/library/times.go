package library

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"sync"
	"time"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/funcs/define"
	"github.com/p2pmr/p2pmr/api/query/funcs/java"
	"github.com/p2pmr/p2pmr/api/query/pig/datum"
	"github.com/p2pmr/p2pmr/api/query/types"
)

func timeAt(r *define.Row, i int) time.Time { return datum.Time(types.Instant(r.Wide(i))) }
func setTime(r *define.Row, t time.Time)    { r.SetWide(types.Int128(datum.Instant(t))) }

// addMonths stops at the end of a shorter month.
func addMonths(t time.Time, months int) time.Time {
	days, nanos := types.SplitDay(types.TimestampOf(t))
	return types.TimeOf(types.JoinDay(types.AddMonths(days, int64(months)), nanos))
}

func monthsBetween(a, b time.Time) int64 {
	if a.Before(b) {
		return -monthsBetween(b, a)
	}
	months := (a.Year()-b.Year())*12 + int(a.Month()-b.Month())
	if addMonths(b, months).After(a) {
		months--
	}
	return int64(months)
}

func init() {
	for name, f := range map[string]func(time.Time) int{
		"GetYear": time.Time.Year, "GetDay": time.Time.Day, "GetHour": time.Time.Hour, "GetMinute": time.Time.Minute, "GetSecond": time.Time.Second,
		"GetMonth":       func(t time.Time) int { return int(t.Month()) },
		"GetMilliSecond": func(t time.Time) int { return t.Nanosecond() / 1e6 },
		"GetWeek":        func(t time.Time) int { _, week := t.ISOWeek(); return week },
		"GetWeekYear":    func(t time.Time) int { year, _ := t.ISOWeek(); return year },
	} {
		builtin(name, "t", datum.Int, func(r *define.Row) { r.SetInt(int64(f(timeAt(r, 0)))) })
	}
	for name, unit := range map[string]int64{"MilliSeconds": 1, "Seconds": 1e3, "Minutes": 60e3, "Hours": 3600e3, "Days": 86400e3, "Weeks": 7 * 86400e3} {
		builtin(name+"Between", "tt", datum.Long, func(r *define.Row) { r.SetInt((timeAt(r, 0).UnixMilli() - timeAt(r, 1).UnixMilli()) / unit) })
	}
	for name, unit := range map[string]int64{"MonthsBetween": 1, "YearsBetween": 12} {
		builtin(name, "tt", datum.Long, func(r *define.Row) { r.SetInt(monthsBetween(timeAt(r, 0), timeAt(r, 1)) / unit) })
	}
	for name, sign := range map[string]int{"AddDuration": 1, "SubtractDuration": -1} {
		builtin(name, "ts", datum.Datetime, func(r *define.Row) {
			if p, ok := define.Cached(r, r.Str(1), parsePeriod); ok {
				setTime(r, addMonths(timeAt(r, 0), sign*p.months).AddDate(0, 0, sign*p.days).Add(time.Duration(sign)*p.rest))
			}
		})
	}
	builtin("CurrentTime", "", datum.Datetime, func(r *define.Row) { setTime(r, r.Env.Now) })
	builtin("ToMilliSeconds", "t", datum.Long, func(r *define.Row) { r.SetInt(timeAt(r, 0).UnixMilli()) })
	builtin("ToUnixTime", "t", datum.Long, func(r *define.Row) { r.SetInt(timeAt(r, 0).UnixMilli() / 1000) })
	builtin("ToString", "t?s", datum.Chararray, func(r *define.Row) {
		if !r.Has(1) {
			r.SetBytes(datum.Append(r.Buf, r.Value(0)))
		} else if p, ok := define.Cached(r, r.Str(1), java.JodaFormat); ok {
			r.SetBytes(p.Append(r.Buf, timeAt(r, 0)))
		}
	})
	builtin("ToDate", "a?ss", datum.Datetime, toDate).finish = func(call *expr.Expr) (_ *expr.Expr, err error) {
		if len(call.Args) > 1 || !call.Args[0].Type.Kind.Number() {
			call.Args[0], err = Coerce(call.Args[0], datum.Chararray)
		}
		if err == nil && len(call.Args) == 1 {
			return Cast(call.Args[0], datum.Datetime), nil
		}
		return call, err
	}
	isoFunctions()
	builtin(piggybank+"ISOToUnix", "s", nil, nil).finish = through(datum.Long)
	builtin(piggybank+"UnixToISO", "l", nil, nil).finish = through(datum.Chararray)
	builtin(piggybank+"CustomFormatToISO", "ss", nil, nil).finish = func(call *expr.Expr) (*expr.Expr, error) {
		return Cast(expr.NewCall(internal("ToDate"), datum.Datetime, call.Args...), datum.Chararray), nil
	}
}

// isoFunctions adds those of Piggybank that take times as text.
func isoFunctions() {
	ofTimes := func(name string, result *types.Type) func(*expr.Expr) (*expr.Expr, error) {
		return func(call *expr.Expr) (*expr.Expr, error) {
			for i, arg := range call.Args {
				call.Args[i] = Cast(arg, datum.Datetime)
			}
			return Cast(expr.NewCall(internal(name), result, call.Args...), call.Type), nil
		}
	}
	for _, unit := range []string{"Years", "Months", "Days", "Hours", "Minutes", "Seconds"} {
		builtin(piggybank+"ISO"+unit+"Between", "ss", datum.Long, nil).finish = ofTimes(unit+"Between", datum.Long)
	}
	const day = 24 * time.Hour
	for unit, length := range map[string]time.Duration{"Year": day, "Month": day, "Week": 7 * day, "Day": day, "Hour": time.Hour, "Minute": time.Minute, "Second": time.Second} {
		name := piggybank + "ISOTo" + unit
		builtin(name, "s", datum.Chararray, func(r *define.Row) {
			t := timeAt(r, 0).Truncate(length) // which counts from a Monday
			switch unit {
			case "Year":
				t = t.AddDate(0, 0, 1-t.YearDay())
			case "Month":
				t = t.AddDate(0, 0, 1-t.Day())
			}
			setTime(r, t)
		}).finish = ofTimes(name, datum.Datetime)
	}
}

// through casts an argument to a datetime, and that to another type.
func through(t *types.Type) func(*expr.Expr) (*expr.Expr, error) {
	return func(call *expr.Expr) (*expr.Expr, error) { return Cast(Cast(call.Args[0], datum.Datetime), t), nil }
}

func toDate(r *define.Row) {
	p, ok := define.Cached(r, r.Str(1), java.JodaFormat)
	if !ok {
		return
	}
	zone, known := r.State.(*time.Location)
	if name := r.StrOr(2, "UTC"); !known || r.Has(2) && r.Call.Args[2].Op != expr.Literal {
		if zone, known = java.Zone(name); !known {
			r.Check(fmt.Errorf("there is no time zone %.40q; name one such as Europe/Paris or +02:00", name))
			return
		}
		r.State = zone
	}
	if t, ok := p.Parse(r.Str(0), zone); ok {
		setTime(r, t)
	} else {
		discard(r, "dates that did not parse", r.Str(0))
	}
}

type period struct {
	months, days int
	rest         time.Duration
}

var periodPattern = sync.OnceValue(func() *regexp.Regexp {
	part := func(unit string) string { return `(?:(-?\d{1,9})` + unit + `)?` }
	return regexp.MustCompile(`(?i)^P` + part("Y") + part("M") + part("W") + part("D") + `(?:T` + part("H") + part("M") + `(?:(-?\d{1,9}(?:\.\d+)?)S)?)?$`)
})

func parsePeriod(text string) (period, error) {
	match := periodPattern().FindStringSubmatch(text)
	if match == nil {
		return period{}, fmt.Errorf("%.40q is no ISO 8601 duration; write one such as P1Y2M3D or PT4H5M6S", text)
	}
	var n [7]float64
	for i := range n {
		n[i], _ = strconv.ParseFloat(match[i+1], 64) // a part that is left out is 0
	}
	millis := types.BigInt.Clamp(n[4]*3600e3+n[5]*60e3) + int64(math.Round(n[6]*1e3))
	return period{int(n[0]*12 + n[1]), int(n[2]*7+n[3]) + int(millis/86400e3), time.Duration(millis%86400e3) * time.Millisecond}, nil
}
