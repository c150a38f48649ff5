package java

import (
	"math/big"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"
)

func TestReplace(t *testing.T) {
	for _, c := range [][4]string{
		{`(\w)\1`, "aab", "<$1>", "<a>b"}, {`(?<=é)b`, "ébb", "_", "é_b"}, {`a*+a`, "aaa", "_", "aaa"}, {`[a-z&&[^b]]`, "abc", "_", "_b_"},
		{`\p{Punct}`, "a[_b", "", "ab"}, {`\Q.*\E`, "a.*", `\$`, "a$"}, {`a$`, "a\n", "_", "_\n"}, {`a*`, "baac", "_", "_b__c_"},
		{`(?<n>a)(b)`, "ab", "$2${n}", "ba"}, {`(?i)A\u0062`, "aB", "_", "_"}, {`[^\S\n]`, "a b\n", "_", "a_b\n"}, {`[\w-.]+`, "a-.b c", "_", "_ _"}, {`^a`, "aa", "_", "_a"},
	} {
		p, err := Compile(c[0])
		if err != nil {
			t.Fatal(err)
		}
		if got, err := p.Replace(nil, c[1], c[2], 100); string(got) != c[3] || err != nil {
			t.Errorf("%q gave %q, %v", c, got, err)
		}
	}
}

func TestEnginesAgree(t *testing.T) {
	parts := strings.Fields(`a b é . (a|b) (b)? [^a] \w+ a* b+? ^ $ \s a{2} |`)
	g := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		var pattern, s string
		for range 3 {
			pattern, s = pattern+parts[g.IntN(len(parts))], s+[]string{"a", "b", "é", " ", "ab", "\n"}[g.IntN(6)]
		}
		p, err := Compile(pattern)
		if err != nil {
			t.Fatal(err)
		}
		fast, _ := p.Groups(s)
		slow, err := p.search(s, 1)
		if found, _ := p.Find(s); err != nil || found != (slow != nil) || found && !reflect.DeepEqual(fast, slow[0]) {
			t.Fatalf("%q in %q: %v and %v, %v", pattern, s, fast, slow, err)
		}
	}
}

func TestDatesReadBack(t *testing.T) {
	g := rand.New(rand.NewPCG(1, 2))
	for _, pattern := range []string{
		"yyyyMMddHHmmssSSS", "dd/MMM/yyyy:HH:mm:ss.SSS Z", "EEEE, MMMM d yyyy h:mm:ss.SSS a", "yyyy-DDD'T'kk:mm:ss.SSSXXX",
		"dMMyyyy HmmssSSS", "YYYY-ww-e HHmmssSSS", "EEE w YYYY HHmmssSSS",
	} {
		p, err := DateFormat(pattern)
		if err != nil {
			t.Fatal(err)
		}
		for range 200 {
			want := time.UnixMilli(g.Int64N(1 << 42)).UTC()
			if got, ok := p.Parse(string(p.Append(nil, want)), time.UTC); !ok || !got.Equal(want) {
				t.Fatalf("%s: %v became %v", pattern, want, got)
			}
		}
	}
}

func TestDaysThatAYearLacks(t *testing.T) {
	for text, pattern := range map[string]string{"2021-366": "yyyy-DDD", "2021-000": "yyyy-DDD", "2021-53": "xxxx-ww", "2021-10-8": "xxxx-ww-e"} {
		p, err := JodaFormat(pattern)
		if err != nil {
			t.Fatal(err)
		}
		if got, ok := p.Parse(text, time.UTC); ok {
			t.Errorf("%s was read as %v", text, got)
		}
	}
}

func TestNumberFormats(t *testing.T) {
	for pattern, want := range map[string]string{"#,##0.00": "-1,234.50", "0": "-1234", "0.0E0": "-1.2E3", "$#;($#)": "($1234)", "#%": "-123450%"} {
		p, err := DecimalFormat(pattern)
		if err != nil {
			t.Fatal(err)
		}
		if got := p.Append(nil, big.NewRat(-2469, 2)); string(got) != want {
			t.Errorf("%s gave %s", pattern, got)
		}
	}
	got, err := Sprintf("%2$-4s|%1$,d|%<(d|%3$e|%3$g|%4$S%%", int64(-1234), "é", 1234.5, nil)
	if want := "é   |-1,234|(1234)|1.234500e+03|1234.50|NULL%"; got != want {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestBacktrackingIsCutShort(t *testing.T) {
	p, err := Compile(`^(a|aa)+\1(?=b)`)
	if err != nil {
		t.Fatal(err)
	}
	p.slow.MatchTimeout = time.Millisecond
	if _, err := p.Find(strings.Repeat("a", 90) + "cb"); err == nil || !strings.Contains(err.Error(), "backtracks too much") {
		t.Errorf("got %v", err)
	}
}
