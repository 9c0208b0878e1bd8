package campaign

import (
	"os"
	"slices"
	"strings"
)

// withoutVariable lists, with commas between, stages or parts of them to switch
// off. It exists to measure what each is worth, and is no option for users.
const withoutVariable = "SPOTFUZZ_WITHOUT"

func switchedOff(name string) bool {
	return slices.Contains(strings.Split(os.Getenv(withoutVariable), ","), name)
}
