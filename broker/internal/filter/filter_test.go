package filter

import (
	"slices"
	"strings"
	"testing"
)

// stored turns "a=1;b=2" into the stored form, without the optional last separator.
func stored(pairs string) []byte {
	return []byte(strings.NewReplacer("=", "\x01", ";", "\x02").Replace(pairs))
}

func TestTags(t *testing.T) {
	f, err := Compile("", " paid ||已发货|| || paid")
	if err != nil || !slices.Equal(f.Tags(), []string{"paid", "已发货"}) {
		t.Fatalf("got %q, %v", f.Tags(), err)
	}
	for pairs, want := range map[string]bool{
		"TAGS=paid": true, "KEYS=k;TAGS=已发货;": true, "TAGS=Paid": false, "XTAGS=paid": false, "TAGS=": false, "": false,
	} {
		if got := f.Match(stored(pairs)); got != want {
			t.Errorf("%q: got %v", pairs, got)
		}
	}
}

func TestEverything(t *testing.T) {
	for _, text := range []string{"", "*", " * "} {
		f, err := Compile(KindTag, text)
		if f != nil || err != nil || f.Tags() != nil || !f.Match(nil) {
			t.Errorf("%q: got %v, %v", text, f, err)
		}
	}
}

const sample = "TAGS=paid;n=5;m=5.0;half=1.5;big=3000000000;neg=-7;yes=True;city=杭州;quote=it's;empty=;pad= 2.5d"

var outcomes = map[kind]map[bool][]string{
	kindBool: {
		true: {
			"TAGS = 'paid'", "city = '杭州'", "quote = 'it''s'", "TAGS <> 'new'", "TRUE",
			"n = 5", "5 = n", "n = 5L", "n = 5.", "n > .5", "n < 5E3", "n >= 5", "n <= +5", "neg < -6", "neg = -7.0",
			"half > 1.2", "pad = 2.5", "big > 2999999999", "big > 1.0", "n >= m", "half < n", "1 < 1.5",
			"n BETWEEN 5 AND 5", "n not between 6 and 9", "n NOT BETWEEN 9 AND 1", "n BETWEEN half AND big AND TRUE",
			"TAGS IN ('new', 'paid')", "TAGS NOT IN ('new')",
			"city CONTAINS '州'", "TAGS STARTSWITH 'pa'", "TAGS ENDSWITH 'id'", "TAGS NOT ENDSWITH 'pa'",
			"gone IS NULL", "empty IS NULL", "tags IS NULL", "n IS NOT NULL", "-n IS NULL", "gone = lost", "n <> gone",
			"yes = TRUE", "TAGS = FALSE", "NOT n", "(n > 1) = TRUE",
			"gone = 1 OR n = 5", "n = 5 OR TAGS > 1", "n = 5 OR n = 6 AND n = 7", "NOT (n = 6)",
			"n /* five */ = 5 -- the end", "n = 5) AND FALSE",
		},
		false: {
			"TAGS = 'Paid'", "n = m", "n > 5", "n < 5", "n = gone", "yes", "n BETWEEN 6 AND 9", "n NOT BETWEEN 1 AND 5",
			"TAGS IN ('new')", "TAGS NOT IN ('paid')", "gone CONTAINS 'a'", "gone NOT CONTAINS 'a'", "TAGS CONTAINS ''",
			"TAGS NOT STARTSWITH ''", "gone = 1 AND n = 6", "n = 6 AND TAGS > 1", "(n = 5 OR n = 6) AND n = 7", "1 = TRUE",
		},
	},
	kindNull: {false: {
		"gone", "NULL", "gone = 'a'", "gone <> 'a'", "gone > 1", "1 > gone", "gone BETWEEN 1 AND 2", "gone NOT BETWEEN 1 AND 2",
		"gone IN ('a')", "gone NOT IN ('a')", "NOT (gone = 1)", "gone = 1 AND n = 5", "gone = 1 OR n = 6", "-n < 0",
	}},
	kindFailure: {false: {
		"TAGS > 1", "half > 1", "big > 1", "big > 1L", "TAGS > 1.0", "TAGS > n", "TRUE = yes", "NOT TAGS = 'new'",
		"TAGS > 1 OR n = 5", "NOT (TAGS > 1)", "(TAGS > 1) IS NULL",
	}},
}

func TestSQL92(t *testing.T) {
	properties := stored(sample)
	for wantKind, byMatch := range outcomes {
		for want, texts := range byMatch {
			for _, text := range texts {
				f, err := Compile(KindSQL92, text)
				if err != nil {
					t.Errorf("%s: %v", text, err)
					continue
				}
				if got := f.condition.evaluate(properties); got.kind != wantKind || f.Match(properties) != want || f.Tags() != nil {
					t.Errorf("%s: got %+v, want kind %d and match %v", text, got, wantKind, want)
				}
				if allocations := testing.AllocsPerRun(5, func() { f.Match(properties) }); allocations > 0 {
					t.Errorf("%s: %v allocations", text, allocations)
				}
			}
		}
	}
}

func TestIntegerBounds(t *testing.T) {
	for _, c := range []struct {
		text, pairs string
		want        bool
	}{
		{"a > 1", "a=2147483647", true},
		{"a > 1", "a=2147483648", false},
		{"a < 1", "a=-2147483648", true},
		{"a < 1", "a=-2147483649", false},
		{"a = 7", "a=+007", true},
		{"a = 0", "a=-", false},
		{"a > 9223372036854775806", "a=9223372036854775807", true},
		{"a <> 3000000000", "a=9223372036854775808", false},
		{"a < -9223372036854775807", "a=-9223372036854775808", true},
	} {
		f, err := Compile(KindSQL92, c.text)
		if err != nil || f.Match(stored(c.pairs)) != c.want {
			t.Errorf("%s on %s: want %v, error %v", c.text, c.pairs, c.want, err)
		}
	}
}

func TestErrorsNameCauseAndPosition(t *testing.T) {
	for text, want := range map[string]string{
		"":                        "1: expected a property or a value, found the end",
		"a = '杭州' AND":            "13: expected a property",
		"a != 1":                  "3: unexpected '!': write <>",
		`a = "x"`:                 "5: unexpected '\"': strings take single quotes",
		"a = 'x":                  "5: this string is never closed",
		"a = 1 /* x":              "7: this comment is never closed",
		"a = 007":                 "5: an integer cannot start with 0",
		"a > 'x'":                 "3: > compares only numbers",
		"1 < a < 3":               "7: < compares only numbers",
		"a BETWEEN TRUE AND 2":    "3: BETWEEN compares only numbers",
		"a BETWEEN 3 AND 2":       "3: BETWEEN needs its lower bound first",
		"a BETWEEN 1 OR 2":        `13: expected AND, found "OR"`,
		"a = NULL":                "3: = cannot compare with NULL",
		"TRUE = 1":                "6: = cannot compare TRUE or FALSE",
		"'a' IN ('a')":            "5: IN needs a property",
		"a IN (1)":                "7: expected a string",
		"a NOT LIKE 'x'":          "7: expected BETWEEN, IN",
		"a IS 1":                  "6: expected NULL",
		"(a = 1":                  "7: expected ), found the end",
		"a = 1 AND 5":             "11: expected a condition",
		"NOT 'x'":                 "5: expected a condition",
		"-(a > 1) > 1":            "2: a condition cannot be negative",
		"a > 0.0":                 `5: the float "0.0" is out of range`,
		"a > 1e999":               "5: the float",
		"a > 9223372036854775808": "does not fit in 64 bits",
	} {
		if f, err := Compile(KindSQL92, text); f != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range [][3]string{
		{KindTag, "||", "names no tag"},
		{"CLASS", "a", "unknown expression type"},
		{KindTag, strings.Repeat("a", MaxExpressionBytes+1), "limit"},
		{KindSQL92, strings.Repeat("(", MaxExpressionBytes), "nested"},
		{KindSQL92, strings.Repeat("NOT ", 1000) + "a", "nested"},
		{KindSQL92, "a" + strings.Repeat(" = a", 1000), "nested"},
		{KindSQL92, "a" + strings.Repeat(" CONTAINS 'a'", 1000), "nested"},
	} {
		if _, err := Compile(c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%.30s: got %v, want %s", c[1], err, c[2])
		}
	}
}

func TestLongChainsAreNotNesting(t *testing.T) {
	f, err := Compile(KindSQL92, strings.Repeat("(a = 1) OR ", 5000)+"a = 2")
	if err != nil || !f.Match(stored("a=2")) || f.Match(stored("a=3")) {
		t.Errorf("error %v, or the wrong messages", err)
	}
}

func FuzzSQL92(f *testing.F) {
	for _, byMatch := range outcomes {
		for _, texts := range byMatch {
			for _, text := range texts {
				f.Add(text, stored(sample))
			}
		}
	}
	f.Fuzz(func(t *testing.T, text string, properties []byte) {
		compiled, err := Compile(KindSQL92, text)
		if (compiled == nil) == (err == nil) {
			t.Fatalf("got %v and %v", compiled, err)
		}
		if err != nil {
			return
		}
		if got := compiled.condition.evaluate(properties); got.kind > kindBool {
			t.Fatalf("a condition gave %+v", got)
		}
	})
}
