package solve

import (
	"bytes"
	"slices"

	"spotfuzz/internal/target/cgi"
)

// maxEscaped bounds the seeds that are decoded. A longer one is mostly an upload.
const maxEscaped = 64 << 10

// planEscaped is for an HTTP request, whose fields a program compares once it has decoded them. It looks
// for operands in the decoded seed, and writes the others with the escapes that they need.
func (j *job) planEscaped() []edit {
	if len(j.seed) > maxEscaped || !j.Requests && !bytes.Contains(j.seed, []byte(" HTTP/1.")) {
		return nil
	}
	plain, starts := cgi.Unescape(j.seed, true)
	edits := j.plan(newView(plain, plain), (*planner).all)
	for i, e := range edits {
		edits[i].change = change{starts[e.from], starts[e.to], cgi.Escape(e.text, cgi.Reserved)}
	}
	return edits
}

// unplanned drops the edits that the last plan has too.
func (j *job) unplanned(edits []edit) []edit {
	return slices.DeleteFunc(edits, func(e edit) bool { return j.planned[e.change] })
}
