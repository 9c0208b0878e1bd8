package workspace

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestCostsOfALaterVersionAreRefusedAlone(t *testing.T) {
	in := Instance{Dir: t.TempDir()}
	var dirs []string
	for _, text := range []string{"later", "cut short", "whole"} {
		dir, err := in.SaveCost(Cost{Kind: TimeCost, Repeats: []int{7}}, [][]byte{[]byte(text)})
		if dirs = append(dirs, dir); err != nil {
			t.Fatal(err)
		}
	}
	if os.WriteFile(filepath.Join(dirs[0], costFile), []byte(`{"version": 2}`), 0o644) != nil || os.Remove(filepath.Join(dirs[1], costFile)) != nil {
		t.Fatal("cannot change the costs")
	}
	costs, err := in.Costs()
	if len(costs) != 1 || err == nil || !strings.Contains(err.Error(), "needs a later spotfuzz") {
		t.Fatalf("%+v, %v", costs, err)
	}
	if data, _ := os.ReadFile(costs[0].Input(7)); string(data) != "whole" {
		t.Errorf("its input is %q", data)
	}
}
