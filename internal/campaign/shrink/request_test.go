package shrink

import (
	"strings"
	"testing"

	"spotfuzz/internal/target/cgi"
	"spotfuzz/internal/target/input"
)

func TestRequestsStayWellFormed(t *testing.T) {
	form, runs := input.Form{Kind: input.Request}, 0
	long := form.Of(cgi.Server{Name: "/app"}.Samples()[1].Append(nil))
	small, err := Input(form, long, nil, func(in input.Input) (bool, error) {
		r := cgi.Parse(in.Parts[0].Data)
		cookies, _ := r.Header("Cookie")
		runs++
		return strings.Contains(r.Query, "id=1") && strings.Contains(cookies, "lang") && len(r.Body) > 2, nil
	})
	const want = "POST ?id=1 HTTP/1.1\r\nCookie: lang\r\nContent-Length: 3\r\n\r\n000"
	if got := string(small.Parts[0].Data); err != nil || got != want || runs > len(long.Parts[0].Data) {
		t.Errorf("got %q after %d runs, %v; want %q", got, runs, err, want)
	}
}
