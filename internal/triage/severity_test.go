package triage

import (
	"strings"
	"testing"
)

func TestSeverityFollowsTheAccess(t *testing.T) {
	for _, c := range []struct {
		misuse, access string
		want           Severity
		reason         string
	}{
		{"overflow", read, Medium, "reads outside"},
		{"underflow", read, Medium, "reads outside"},
		{"overflow", write, High, "writes outside"},
		{"underflow", write, High, "writes outside"},
		{"use after free", read, High, "freed block"},
		{"use after free", write, High, "freed block"},
		{"double free", "", High, "wrong free"},
		{"invalid free", "", High, "wrong free"},
		{uninitialised, read, Medium, "never written"},
	} {
		crash := Crash{Heap: &Heap{Misuse: c.misuse}, Access: c.access}
		if got, reason := crash.rate(); got != c.want || !strings.Contains(reason, c.reason) {
			t.Errorf("%s, %s: %s since %s; want %s", c.misuse, c.access, got, reason, c.want)
		}
	}
}
