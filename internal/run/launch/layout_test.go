package launch

import (
	"testing"

	"spotfuzz/exec"
)

func TestFixedLayoutOutlastsTheSandbox(t *testing.T) {
	l := shell(t, exec.Program{}, "grep stack /proc/self/maps")
	if first, second := output(t, l, Options{FixedLayout: true}), output(t, l, Options{FixedLayout: true}); first == "" || first != second {
		t.Errorf("the stacks are %q and %q", first, second)
	}
}
