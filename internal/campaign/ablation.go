package campaign

import "spotfuzz/internal/base/ablation"

const withoutVariable = ablation.Variable

func switchedOff(name string) bool { return ablation.SwitchedOff(name) }
