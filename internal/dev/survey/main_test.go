package main

import (
	"regexp"
	"strings"
	"testing"

	"spotfuzz/internal/bench"
	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/store/workspace"
)

func TestSuitesLoad(t *testing.T) {
	for suite, least := range map[string]int{"survey.yaml": 25, "wrappers.yaml": 11} {
		if targets, err := bench.LoadSuite(testprog.Sample("survey", suite)); err != nil || len(targets) < least {
			t.Errorf("%s: %d targets, %v", suite, len(targets), err)
		}
	}
}

func TestTable(t *testing.T) {
	ran := func(name, forked, stability, speed string) result {
		return result{name: name, stats: workspace.Stats{
			"executor": "snapshot", "forked_share": forked, "stability": stability, "execs_per_sec": speed,
		}}
	}
	var out strings.Builder
	err := tabulate(&out, [][]result{
		{ran("plain", "0.00%", "100.00%", "1000"), ran("plain", "30.00%", "100.00%", "250")},
		{ran("forks", "5.00%", "100.00%", "100")},
		{ran("varies", "0.00%", "94.00%", "500")},
		{{name: "absent", missing: true}},
		{{name: "refused", failure: "no luck"}},
	}, "plain")
	for _, want := range []string{`spotfuzz 2 +snapshot +30.0% +100.00% +250 +4.0x`, `varies .* 50%`, `absent .* not installed`, `refused .* no luck`, `1 of 4 programs`} {
		if err != nil || !regexp.MustCompile(want).MatchString(out.String()) {
			t.Errorf("no %q in\n%s%v", want, &out, err)
		}
	}
}
