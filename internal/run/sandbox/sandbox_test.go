package sandbox

import (
	"strings"
	"testing"
)

func TestGaps(t *testing.T) {
	for _, c := range []struct {
		version   int
		namespace bool
		gaps      []string
	}{
		{0, false, []string{"write to any", "reach the network (", "signal"}},
		{2, true, []string{"truncate", "signal"}},
		{6, false, []string{"other than by TCP"}},
		{6, true, nil},
	} {
		got := gaps(c.version, c.namespace)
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
