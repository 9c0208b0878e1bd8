package emit

import "spotfuzz/internal/target/abi"

// routine is an entry point of the runtime, the support blob or the checker: an index into routineSymbols.
type routine uint8

var routineSymbols []string

func symbol(name string) routine {
	routineSymbols = append(routineSymbols, name)
	return routine(len(routineSymbols) - 1)
}

var (
	start        = symbol(abi.SymStart)
	attach       = symbol(abi.SymAttach)
	timedEdge    = symbol(abi.SymEdge)
	compare      = symbol(abi.SymCompare)
	compareCall  = symbol(abi.SymCompareCall)
	descriptor   = symbol(abi.SymModule)
	lookUp       = symbol("support_lookup")
	lookUpGo     = symbol("support_lookup_go")
	lookUpReturn = symbol("support_lookup_return")
	goSignal     = symbol("support_go_signal")
	pathFirst    = symbol("support_path_first")
	pathSecond   = symbol("support_path_second")
	dlopen       = symbol("support_dlopen")
	dladdr       = symbol("support_dladdr")
	dlinfo       = symbol("support_dlinfo")
	rename       = symbol("support_rename")
	config       = symbol("support_config")
	checkModule  = symbol(abi.SymCheckModule)
	checkAttach  = symbol(abi.SymCheckAttach)
	checkAccess  = symbol(abi.SymCheckAccess)
	checkInline  = symbol(abi.SymCheckInline)
	checkCall    = symbol(abi.SymCheckCall)
)
