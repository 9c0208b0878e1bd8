package shrink

import (
	"slices"
	"strings"

	"spotfuzz/internal/target/cgi"
)

// shrinkRequest is shrinkBytes for an HTTP request. It drops whole headers and fields first, and then
// works on the texts that are left, which takes a fraction of the runs and leaves the syntax alone.
func shrinkRequest(data []byte, progress func(done, total int), same func([]byte) (bool, error)) (_ []byte, err error) {
	r := cgi.Parse(data)
	holds := func() (kept bool) {
		if err == nil {
			if kept, err = same(r.Append(nil)); kept && err == nil {
				data = r.Append(nil)
			}
		}
		return kept && err == nil
	}
	for _, h := range slices.Clone(r.Headers) {
		all := slices.Clone(r.Headers)
		if r.Remove(h.Name); !holds() {
			r.Headers = all
		}
	}
	type text struct {
		between string
		first   string
		set     func(string)
	}
	texts := []text{{"/", r.Path, func(s string) { r.Path = s }}, {"&", r.Query, func(s string) { r.Query = s }}}
	for i, h := range r.Headers {
		texts = append(texts, text{";", h.Value, func(s string) { r.Headers[i].Value = s }})
	}
	if r.Body != nil {
		texts = append(texts, text{"&", string(r.Body), func(s string) { r.Body = []byte(s) }})
	}
	for i, t := range texts {
		fields := strings.SplitAfter(t.first, t.between)
		for at := len(fields) - 1; at >= 0 && len(fields) <= manyFields; at-- {
			fewer := slices.Concat(fields[:at], fields[at+1:])
			if t.set(strings.Join(fewer, "")); holds() {
				fields = fewer
			}
		}
		// Its errors are those of holds.
		left, _ := shrinkBytes([]byte(strings.Join(fields, "")), func(done, total int) { progress(i*total+done, len(texts)*total) }, func(shorter []byte) (bool, error) {
			t.set(string(shorter))
			kept := holds()
			return kept, err
		})
		t.set(string(left))
	}
	return data, err
}

// Past manyFields, removing halves of the bytes is quicker than trying each field.
const manyFields = 32
