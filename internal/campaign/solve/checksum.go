package solve

import (
	"slices"

	"spotfuzz/internal/target/abi"
)

const (
	// sumProbes is how many mutants a suspected checksum gets to prove itself on.
	sumProbes = 24
	// sumMutants is how many random mutants of each seed are repaired once it has.
	sumMutants = 64
	// maxSumRounds is how many checksums may lie within or behind each other.
	maxSumRounds = 4
)

// sumRecord is the evidence that a site checks a checksum: with the stored
// value untouched, mutants make the other operand take values of all kinds.
type sumRecord struct {
	probes   int
	computed []uint64
}

func (r *sumRecord) proven() bool { return len(r.computed) >= 3 }

// sumField is where a seed stores a checksum.
type sumField struct {
	key key
	at  int
	layout
}

// findSums notes the comparisons of two variables that the seed passes with a value that it holds just once.
func (j *job) findSums(compares []abi.Compare, v *view) {
	var room [8]byte
	for i := range compares {
		c := &compares[i]
		if c.Kind() != abi.CompareValues || c.A != c.B || fits(c.A, c.Width(), 1) {
			continue
		}
		if r := j.sums[keyOf(c)]; r != nil && r.probes >= sumProbes && !r.proven() {
			continue
		}
		for _, l := range layouts {
			// A value that leaves a wide field half empty is a size or an offset.
			if l.size < 2 || l.size > c.Width() || !fits(c.A, c.Width(), l.size) || fits(c.A, c.Width(), l.size/2) {
				continue
			}
			stored := l.encode(&room, c.A)
			if found := v.find(nil, stored, stored); len(found) == 1 {
				j.fields = append(j.fields, sumField{keyOf(c), found[0], l})
				if j.sums[keyOf(c)] == nil {
					j.sums[keyOf(c)] = new(sumRecord)
				}
				break
			}
		}
	}
}

// havocWithSums runs random mutants with their checksums repaired, which plain
// havoc never gets past, and keeps only the fields that have proven to be checksums.
func (j *job) havocWithSums() error {
	proven := func(f sumField) bool { return j.sums[f.key].proven() }
	for n := 0; len(j.fields) > 0 && n < sumMutants; n++ {
		mutant, _ := j.mutator.Havoc(j.batch[0], j.seed, nil)
		if !slices.ContainsFunc(j.fields, proven) {
			// For evidence, change one byte: it must move nothing and seldom break the format.
			mutant = append(mutant[:0], j.seed...)
			at := j.rng.IntN(len(mutant))
			mutant[at] = j.recolor(mutant[at])
		}
		var err error
		if j.batch[0], err = j.repair(mutant); err != nil {
			return err
		}
		if _, err := j.target.Try("checksum", j.batch[:1]); err != nil {
			return err
		}
		j.fields = slices.DeleteFunc(j.fields, func(f sumField) bool {
			j.sums[f.key].probes++
			return !proven(f) && j.sums[f.key].probes >= sumProbes
		})
	}
	j.fields = slices.DeleteFunc(j.fields, func(f sumField) bool { return !proven(f) })
	return nil
}

// repair stores in input the checksums that the program computes for it.
func (j *job) repair(input []byte) ([]byte, error) {
	for range min(len(j.fields), maxSumRounds) {
		compares, _, err := j.target.Log(input)
		if err != nil {
			return input, err
		}
		repaired := false
		for i := range compares {
			if c := &compares[i]; c.A != c.B && c.Kind() == abi.CompareValues {
				repaired = j.repairField(input, c) || repaired
			}
		}
		if !repaired {
			break
		}
	}
	return input, nil
}

func (j *job) repairField(input []byte, c *abi.Compare) bool {
	var room [8]byte
	for _, f := range j.fields {
		if f.key != keyOf(c) {
			continue
		}
		// If the length has changed, the field has kept its distance from one end or the other.
		for _, at := range [...]int{f.at, f.at + len(input) - len(j.seed)} {
			if at < 0 || at+f.size > len(input) {
				continue
			}
			stored := f.decode(input[at:])
			if stored != c.A && stored != c.B {
				continue
			}
			computed := c.A ^ c.B ^ stored
			if r := j.sums[f.key]; !r.proven() && stored == f.decode(j.seed[f.at:]) &&
				fits(computed, c.Width(), f.size) && !slices.Contains(r.computed, computed) {
				r.computed = append(r.computed, computed)
			}
			copy(input[at:], f.encode(&room, computed))
			return true
		}
	}
	return false
}
