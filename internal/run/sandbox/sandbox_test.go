package sandbox

import (
	"strings"
	"testing"
)

func TestGaps(t *testing.T) {
	for _, c := range []struct {
		version int
		level   Level
		gaps    []string
	}{
		{0, Shared, []string{"write to any", "reach the network (", "signal", "Unix sockets"}},
		{1, OwnMounts, []string{"truncate", "signal", "Unix sockets", "move a file"}},
		{2, OwnNetwork, []string{"truncate", "signal", "Unix sockets", "not confirmed"}},
		{6, Shared, []string{"other than by TCP (", "Unix sockets", "not confirmed"}},
		{10, Shared, []string{"other than by TCP and UDP", "not confirmed"}},
		{9, OwnMounts, nil},
	} {
		got := gaps(c.version, c.level)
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
