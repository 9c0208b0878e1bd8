package calls

import (
	"slices"
	"sort"

	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
)

// needsHost looks for a crash that comes of what stands in for a plug-in's host. Most calls of that, as to log, do no harm.
func (t *trial) needsHost() string {
	const mostVariables = 32
	for _, name := range t.HostVariables[:min(len(t.HostVariables), mostVariables)] {
		host := t.plan.namer().fresh("host")
		if t.getsPast(t.plan.insert(spot{}, assign(host, calllist.Value{Kind: calllist.Symbol, Text: name}), assign(field(host, 0, 0), block(structSize)))) {
			return "it needs " + name + " of the program that loads the library"
		}
	}
	if len(t.HostFunctions) > 0 && t.needsHostFunction() {
		return "it needs a function of the program that loads the library"
	}
	return ""
}

func (t *trial) needsHostFunction() bool {
	const mostCalls, ends = 1 << 20, 8 // the first calls give what is kept, and the last what is used at once
	standIn := func(call int, result calllist.Value) plan {
		return t.plan.insert(spot{}, node{Step: calllist.Step{Function: calllist.StandIn, Args: []calllist.Value{number(int64(call)), result}}})
	}
	calls := sort.Search(mostCalls, func(n int) bool { return t.crashesWith(standIn(n+1, number(0))) })
	for call := 1; call <= calls; call++ {
		if (call <= ends || call > calls-ends) && t.getsPast(standIn(call, block(bufferSize))) {
			return true
		}
	}
	// A function that is told of an error may be expected not to return.
	mayLeave := slices.ContainsFunc(t.HostFunctions, func(name string) bool {
		return api.Split(name).Have(unwanted + " err error die fail failed throw raise assert bailout")
	})
	return calls > 0 && mayLeave && t.run(standIn(calls, number(0)), t.data).edges.beyond(t.queue.survived) > 0
}
