package solve

import (
	"bytes"
	"slices"
)

// part is the bytes of the seed from one offset up to another.
type part struct{ from, to int }

// colorize returns the seed with as many bytes changed as keep its path. It tries the
// whole, then the halves of each part that fails, largest first. Parts are tried side
// by side, since a run by itself costs several times as much as one in a batch.
func (j *job) colorize() (_ []byte, err error) {
	if j.seedPath, err = j.path(j.seed); err != nil {
		return nil, err
	}
	colored, parts := bytes.Clone(j.seed), []part{{0, len(j.seed)}}
	for left := maxColorRuns; len(parts) > 0 && left > 0; {
		n := min(len(parts), left, batchOf(j.seed))
		failed, err := j.colorParts(colored, parts[:n])
		if err != nil {
			return nil, err
		}
		parts, left = parts[n:], left-n
		for _, p := range failed {
			if middle := (p.from + p.to) / 2; middle > p.from {
				parts = append(parts, part{p.from, middle}, part{middle, p.to})
			}
		}
	}
	return colored, nil
}

// colorParts changes those of the parts that keep the path, and returns the others.
func (j *job) colorParts(colored []byte, parts []part) (failed []part, _ error) {
	for i, p := range parts {
		j.batch[i] = append(j.batch[i][:0], colored...)
		for at := p.from; at < p.to; at++ {
			j.batch[i][at] = j.recolor(colored[at])
		}
	}
	results, err := j.target.Try("color", j.batch[:len(parts)])
	if err != nil {
		return nil, err
	}
	var passed []part
	for i, p := range parts {
		if results[i].Path != j.seedPath {
			failed = append(failed, p)
			continue
		}
		passed = append(passed, p)
		copy(colored[p.from:p.to], j.batch[i][p.from:p.to])
	}
	if len(passed) < 2 {
		return failed, nil
	}
	if path, err := j.path(colored); err != nil || path == j.seedPath {
		return failed, err
	}
	// They pass alone but not together, as two ways to meet one condition do.
	for _, p := range passed {
		copy(colored[p.from:p.to], j.seed[p.from:p.to])
	}
	for half := range slices.Chunk(passed, (len(passed)+1)/2) {
		more, err := j.colorParts(colored, half)
		if err != nil {
			return nil, err
		}
		failed = append(failed, more...)
	}
	return failed, nil
}

func (j *job) path(input []byte) (uint64, error) {
	results, err := j.target.Try("color", [][]byte{input})
	if err != nil {
		return 0, err
	}
	return results[0].Path, nil
}

// recolor returns another byte. Digits and letters keep their kind, so that text keeps its path.
func (s *Solver) recolor(b byte) byte {
	for _, kind := range [...]struct{ first, n byte }{{'1', 9}, {'a', 26}, {'A', 26}} {
		if b-kind.first < kind.n {
			return kind.first + (b-kind.first+1+byte(s.rng.IntN(int(kind.n)-1)))%kind.n
		}
	}
	if b == '0' {
		return '1' + byte(s.rng.IntN(9))
	}
	for {
		if other := byte(1 + s.rng.IntN(255)); other != b {
			return other
		}
	}
}

// withDigits returns the seed with numbers in the bytes that colouring could
// change. They are short enough for an int, wherever a parser starts.
func (j *job) withDigits(colored []byte) []byte {
	const longest = 7
	digits, run := bytes.Clone(j.seed), j.rng.IntN(longest)
	for i := range digits {
		switch {
		case colored[i] == j.seed[i]:
		case run == longest:
			digits[i], run = ' ', 0
		default:
			digits[i], run = '1'+byte(j.rng.IntN(7)), run+1 // octal digits too
		}
	}
	return digits
}
