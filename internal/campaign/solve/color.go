package solve

import "bytes"

// colorize returns the seed with as many bytes changed as keep its path. It
// tries the whole, then the halves of each part that fails, largest first.
func (j *job) colorize() ([]byte, error) {
	want, err := j.path(j.seed)
	if err != nil {
		return nil, err
	}
	j.seedPath = want
	colored := bytes.Clone(j.seed)
	parts := [][2]int{{0, len(j.seed)}}
	for runs := 0; len(parts) > 0 && runs < maxColorRuns; runs++ {
		from, to := parts[0][0], parts[0][1]
		parts = parts[1:]
		for i := from; i < to; i++ {
			colored[i] = j.recolor(colored[i])
		}
		got, err := j.path(colored)
		if err != nil {
			return nil, err
		}
		if got == want {
			continue
		}
		copy(colored[from:to], j.seed[from:to])
		if middle := (from + to) / 2; middle > from {
			parts = append(parts, [2]int{from, middle}, [2]int{middle, to})
		}
	}
	return colored, nil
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
