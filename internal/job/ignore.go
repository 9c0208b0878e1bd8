package job

import (
	"regexp"
	"slices"
	"strings"

	"spotfuzz/internal/base/usage"
	"spotfuzz/internal/store/workspace"
)

// Ignore is what --ignore was given, in order.
type Ignore []string

// ignoreNone empties the list.
const ignoreNone = "none"

var bugID = regexp.MustCompile(`^[0-9a-f]{8}$`)

// Check is for before any work is done.
func (typed Ignore) Check() error {
	for _, id := range typed {
		if id != ignoreNone && !bugID.MatchString(strings.ToLower(id)) {
			return usage.Errorf("--ignore takes a bug's id, the 8 hexadecimal digits that `spotfuzz triage` shows after \"bug\", or %s to clear the list; %q is neither", ignoreNone, id)
		}
	}
	return nil
}

// after returns the ids that the campaigns remember, with those typed.
func (typed Ignore) after(campaigns ...workspace.Instance) (ids []string) {
	for _, in := range campaigns {
		last, _ := in.Options()
		ids = append(ids, last.Ignore...)
	}
	for _, id := range typed {
		if ids = append(ids, strings.ToLower(id)); id == ignoreNone {
			ids = nil
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}
