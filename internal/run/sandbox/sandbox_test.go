package sandbox

import (
	"strings"
	"testing"
)

func TestGaps(t *testing.T) {
	if _, err := gaps(0, OwnNetwork); err == nil || !strings.Contains(err.Error(), "--no-sandbox") {
		t.Errorf("with nothing to guard the files: %v", err)
	}
	for _, c := range []struct {
		version int
		level   Level
		gaps    []string
	}{
		{0, OwnMounts, []string{"devices", "signal", "Unix sockets"}},
		{1, OwnMounts, []string{"signal", "Unix sockets", "move a file"}},
		{2, OwnNetwork, []string{"truncate", "signal", "Unix sockets", "not confirmed"}},
		{6, Shared, []string{"not confirmed"}},
		{9, OwnMounts, nil},
	} {
		got, err := gaps(c.version, c.level)
		if err != nil {
			t.Errorf("%+v: %v", c, err)
		}
		for _, gap := range c.gaps {
			if !strings.Contains(got, gap) {
				t.Errorf("%+v: %q lacks %q", c, got, gap)
			}
		}
		if strings.Count(got, "(needs") != len(c.gaps) {
			t.Errorf("%+v: %q", c, got)
		}
	}
}
