package verify

import (
	"fmt"

	"spotfuzz/exec"
	"spotfuzz/internal/target"
)

// Rewriter makes the target again in dir, leaving more code alone: each of skip
// is MODULE+ADDR-ADDR.
type Rewriter func(dir string, skip []string) error

// Culprit is a function whose moving changes what the program does.
type Culprit struct {
	Module string
	target.Function
}

// Range names the function as --skip takes it.
func (c Culprit) Range() string { return span(c, c) }

func span(first, last Culprit) string {
	return fmt.Sprintf("%s+%#x-%#x", first.Module, first.Addr, last.Addr+uint64(last.Size))
}

func (c Culprit) String() string {
	if c.Name == "" {
		return fmt.Sprintf("the function at %s+%#x", c.Module, c.Addr)
	}
	return fmt.Sprintf("%s (%s+%#x)", c.Name, c.Module, c.Addr)
}

// Narrow finds, by bisection, the first function whose moving makes input
// differ. It returns nil if input differs even with no function moved.
func Narrow(config exec.Config, input []byte, rewrite Rewriter) (*Culprit, error) {
	suspects, err := functions(config.TargetDir)
	if err != nil {
		return nil, err
	}
	good, err := bisect(config, input, len(suspects), func(dir string, moved int) error { return rewrite(dir, spans(suspects[moved:])) })
	if err != nil || good < 0 {
		return nil, err
	}
	return &suspects[good], nil
}

// functions lists every moved function, by module and address.
func functions(dir string) (all []Culprit, err error) {
	m, err := target.Open(dir)
	if err != nil {
		return nil, err
	}
	for i, module := range m.Modules {
		table, err := m.Table(i)
		if err != nil {
			return nil, err
		}
		for _, f := range table.Functions {
			all = append(all, Culprit{module.Name, f})
		}
	}
	return all, nil
}

// spans covers the functions with one range for each module.
func spans(functions []Culprit) (ranges []string) {
	first := 0
	for i, f := range functions {
		if i+1 == len(functions) || functions[i+1].Module != f.Module {
			ranges = append(ranges, span(functions[first], f))
			first = i + 1
		}
	}
	return ranges
}
