package forkserver

import (
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
)

// command tells the simulated kernel of each run's arguments and variables. A nil one is for runs that all have the same.
type command struct {
	launcher             *launch.Launcher
	arguments, variables []byte
}

func (c *command) appendRecords(dst []byte, in input.Input) []byte {
	if c == nil {
		return dst
	}
	c.arguments = launch.AppendTexts(c.arguments[:0], c.launcher.Arguments(in)[1:])
	c.variables = launch.AppendTexts(c.variables[:0], c.launcher.Delivery.Environment(in))
	return input.AppendRecords(dst, []input.Part{{Kind: abi.ArgumentsRecord, Data: c.arguments}, {Kind: abi.VariablesRecord, Data: c.variables}})
}
