// Package ablation switches features off, to measure what each is worth. It is no option for users.
package ablation

import (
	"os"
	"slices"
	"strings"
)

// Variable lists, with commas between, the stages or other features to switch off.
const Variable = "SPOTFUZZ_WITHOUT"

// SwitchedOff reports whether the feature of that name is listed.
func SwitchedOff(name string) bool {
	return slices.Contains(strings.Split(os.Getenv(Variable), ","), name)
}
