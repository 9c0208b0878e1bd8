package solve

import (
	"net/url"
	"strings"
	"testing"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/mutate"
	"spotfuzz/internal/target/abi"
)

// decoder compares the decoded value of a query's field with a word.
type decoder struct {
	want   string
	passed bool
}

func (*decoder) value(request []byte) string {
	_, query, _ := strings.Cut(strings.TrimSuffix(string(request), " HTTP/1.1"), "?")
	fields, _ := url.ParseQuery(query) // a damaged field is left out
	return fields.Get("key")
}

func (d *decoder) Log(request []byte) ([]abi.Compare, []abi.CompareArgs, error) {
	args := abi.CompareArgs{Site: abi.CompareSite(abi.CompareCall, 0, 1)}
	copy(args.A[:], d.value(request))
	copy(args.B[:], d.want)
	return nil, []abi.CompareArgs{args}, nil
}

func (d *decoder) Try(_ string, requests [][]byte) ([]exec.Result, error) {
	for _, request := range requests {
		d.passed = d.passed || d.value(request) == d.want
	}
	return make([]exec.Result, len(requests)), nil
}

func (*decoder) Mends(int) bool { return false }

func TestEscapesAreSeenThrough(t *testing.T) {
	for have, want := range map[string]string{"%67u%65s+t": "admin", "guest": "a&b=100%+;"} {
		target := &decoder{want: want}
		if err := New(mutate.New(1, nil), 1).Solve(target, []byte("GET /?key="+have+"&n=1 HTTP/1.1")); err != nil || !target.passed {
			t.Errorf("%q was not made %q: %v", have, want, err)
		}
	}
}
