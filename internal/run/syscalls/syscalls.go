// Package syscalls reads the one table of system calls, which the agent includes as C.
package syscalls

import (
	_ "embed"
	"fmt"
	"regexp"
	"strconv"
	"sync"
)

//go:embed table.def
var table string

// Call is one row of the table.
type Call struct {
	Number    int // on x86-64
	Name      string
	Treatment string
	// StartUp is for the ptrace executor.
	StartUp string
}

// All returns the table's rows, in order of number.
func All() []Call { return rows() }

var rows = sync.OnceValue(func() (calls []Call) {
	row := regexp.MustCompile(`(?m)^CALL\((\d+), (\w+), (\w+)(?:, (\w+))?\)$`)
	for _, fields := range row.FindAllStringSubmatch(table, -1) {
		call := Call{Name: fields[2], Treatment: fields[3], StartUp: fields[4]}
		call.Number, _ = strconv.Atoi(fields[1]) // the pattern lets only digits through
		calls = append(calls, call)
	}
	return calls
})

// Name returns the name of an x86-64 system call.
func Name(number int) string {
	for _, call := range All() {
		if call.Number == number {
			return call.Name
		}
	}
	return fmt.Sprint("number ", number)
}
