package solve

import (
	"bytes"
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/target/abi"
)

const (
	// sumProbes is how many mutants a suspected checksum gets to prove itself on.
	sumProbes = 32
	// sumProof is how many different values the program must compute for it.
	// One byte needs more, since a byte of the input would give as many.
	sumProof, byteSumProof = 3, 6
	// smallLog is the most comparisons in a run that is searched for sums of one byte. A large program has too many that look like one.
	smallLog = 2000
	// maxSumRounds is how many checksums, or words of a digest, may lie within or behind each other.
	maxSumRounds = 6
	// minDigest is the shortest comparison of memory that is taken for a digest.
	minDigest = 4
)

// sumRecord is the evidence that a site checks a checksum: with the stored
// value untouched, mutants make the other operand take values of all kinds,
// and storing those brings the mutants back to the seed's path.
type sumRecord struct {
	probes   int
	computed []string
}

func (r *sumRecord) proven() bool {
	return len(r.computed) >= byteSumProof || len(r.computed) >= sumProof && len(r.computed[0]) > 1
}

// sumField is where a seed stores a checksum.
type sumField struct {
	key key
	at  int
	layout
}

// repairer is a Target that first stores in each input the checksums that the program
// computes for it. That needs no knowledge of the algorithm, but costs a log for every run.
type repairer struct {
	Target
	sums   map[key]*sumRecord
	seed   []byte
	fields []sumField
	// evidence has what was computed for the last input, by the sites that are not yet proven.
	evidence map[*sumRecord]string
}

// KnowsSums reports whether any comparison has proven to check a checksum.
func (s *Solver) KnowsSums() bool { return s.provenSums }

// Repairing returns a target that repairs, in mutants of a seed, the checksums that
// the target does not mend itself. It reports whether there are any.
func (s *Solver) Repairing(target Target, seed []byte) (Target, bool, error) {
	compares, calls, err := target.Log(seed)
	if err != nil {
		return nil, false, err
	}
	return s.repairing(target, newView(seed, seed), compares, calls)
}

func (s *Solver) repairing(target Target, v *view, compares []abi.Compare, calls []abi.CompareArgs) (Target, bool, error) {
	r := &repairer{Target: target, sums: s.sums, seed: v.seed, evidence: map[*sumRecord]string{}}
	r.findFields(v, compares, calls)
	unproven := func(f sumField) bool { return !s.sums[f.key].proven() }
	for slices.ContainsFunc(r.fields, unproven) {
		// Change one byte: that moves nothing, and seldom breaks the format.
		mutant := bytes.Clone(r.seed)
		at := s.rng.IntN(len(mutant))
		mutant[at] = s.recolor(mutant[at])
		if err := r.probe(mutant); err != nil {
			return nil, false, err
		}
		r.fields = slices.DeleteFunc(r.fields, func(f sumField) bool {
			s.sums[f.key].probes++
			return unproven(f) && s.sums[f.key].probes >= sumProbes
		})
	}
	if len(r.fields) == 0 {
		return target, false, nil
	}
	s.provenSums = true
	return r, true, nil
}

// probe repairs and runs a mutant, and keeps the evidence if that takes the seed's path.
func (r *repairer) probe(mutant []byte) error {
	clear(r.evidence)
	mutant, err := r.repaired(mutant)
	if err != nil || len(r.evidence) == 0 {
		return err
	}
	results, err := r.Target.Try("checksum", [][]byte{r.seed, mutant})
	if err != nil || results[0].Path != results[1].Path {
		return err
	}
	for record, computed := range r.evidence {
		if !slices.Contains(record.computed, computed) {
			record.computed = append(record.computed, computed)
		}
	}
	return nil
}

// failedSites lists the sites at which some comparison is unequal. One that searches
// a table fails before it passes, and a checksum of a valid input never does.
func failedSites(compares []abi.Compare, calls []abi.CompareArgs) map[key]bool {
	failed := map[key]bool{}
	for i := range compares {
		if c := &compares[i]; c.Kind() == abi.CompareValues && c.A != c.B {
			failed[keyOf(c)] = true
		}
	}
	for i := range calls {
		c := &calls[i]
		if size := min(c.Length, abi.CompareBytes); !bytes.Equal(c.A[:size], c.B[:size]) {
			failed[siteOf(c)] = true
		}
	}
	return failed
}

// findFields notes the comparisons of two variables that the seed passes with a value that it holds just once.
func (r *repairer) findFields(v *view, compares []abi.Compare, calls []abi.CompareArgs) {
	var failed map[key]bool
	suspect := func(k key, stored []byte, l layout) bool {
		record := r.sums[k]
		if record != nil && record.probes >= sumProbes && !record.proven() {
			return true
		}
		found := v.find(nil, stored, stored)
		if len(found) == 1 && failed == nil {
			failed = failedSites(compares, calls)
		}
		if len(found) == 1 && !r.Mends(found[0]) && (!failed[k] || record != nil && record.proven()) {
			r.fields = append(r.fields, sumField{k, found[0], l})
			if record == nil {
				r.sums[k] = new(sumRecord)
			}
		}
		return len(found) == 1
	}
	var room [8]byte
	for i := range compares {
		c := &compares[i]
		if c.Kind() != abi.CompareValues || c.A != c.B {
			continue
		}
		if fits(c.A, c.Width(), 1) {
			if c.A != 0 && len(compares) <= smallLog {
				suspect(keyOf(c), []byte{byte(c.A)}, layout{size: 1})
			}
			continue
		}
		for _, l := range layouts {
			// A value that leaves a wide field half empty is a size or an offset.
			fills := l.size >= 2 && l.size <= c.Width() && fits(c.A, c.Width(), l.size) && !fits(c.A, c.Width(), l.size/2)
			if fills && suspect(keyOf(c), l.encode(&room, c.A), l) {
				break
			}
		}
	}
	for i := range calls {
		c := &calls[i]
		if c.Length >= minDigest && c.Length <= abi.CompareBytes && bytes.Equal(c.A[:c.Length], c.B[:c.Length]) {
			suspect(siteOf(c), c.A[:c.Length], layout{size: int(c.Length)})
		}
	}
}

func (r *repairer) Log(input []byte) (compares []abi.Compare, calls []abi.CompareArgs, err error) {
	input = bytes.Clone(input)
	for range min(len(r.fields), maxSumRounds) + 1 {
		compares, calls, err = r.Target.Log(input)
		if err != nil || !r.repair(input, compares, calls) {
			break
		}
	}
	return compares, calls, err
}

func (r *repairer) Try(stage string, inputs [][]byte) (_ []exec.Result, err error) {
	repaired := make([][]byte, len(inputs))
	for i, input := range inputs {
		repaired[i], err = r.repaired(input)
		if err != nil {
			return nil, err
		}
	}
	return r.Target.Try(stage, repaired)
}

func (r *repairer) repaired(input []byte) ([]byte, error) {
	input = bytes.Clone(input)
	for range min(len(r.fields), maxSumRounds) {
		compares, calls, err := r.Target.Log(input)
		if err != nil || !r.repair(input, compares, calls) {
			return input, err
		}
	}
	return input, nil
}

// repair stores in input the checksums that its log shows to be wrong, and reports whether there were any.
func (r *repairer) repair(input []byte, compares []abi.Compare, calls []abi.CompareArgs) (repaired bool) {
	var a, b [8]byte
	for _, f := range r.fields {
		for i := range compares {
			c := &compares[i]
			if c.Site == f.key.site && c.A != c.B && keyOf(c) == f.key && f.size <= c.Width() && fits(c.A, c.Width(), f.size) && fits(c.B, c.Width(), f.size) {
				repaired = r.store(input, f, f.encode(&a, c.A), f.encode(&b, c.B)) || repaired
			}
		}
		for i := range calls {
			if c := &calls[i]; siteOf(c) == f.key && !bytes.Equal(c.A[:f.size], c.B[:f.size]) {
				repaired = r.store(input, f, c.A[:f.size], c.B[:f.size]) || repaired
			}
		}
	}
	return repaired
}

// store finds one of two operands in the input, and writes the other in its place.
func (r *repairer) store(input []byte, f sumField, a, b []byte) bool {
	// If the length has changed, the field has mostly kept its distance from one end or the other.
	places := []int{f.at, f.at + len(input) - len(r.seed)}
	record := r.sums[f.key]
	if record.proven() && f.size > 1 {
		places = append(places, bytes.LastIndex(input, a), bytes.LastIndex(input, b))
	}
	for _, at := range places {
		if at < 0 || at > len(input) {
			continue
		}
		stored, computed := a, b
		if !bytes.HasPrefix(input[at:], stored) {
			stored, computed = b, a
		}
		if !bytes.HasPrefix(input[at:], stored) {
			continue
		}
		if !record.proven() && bytes.HasPrefix(r.seed[f.at:], stored) {
			r.evidence[record] = string(computed)
		}
		copy(input[at:], computed)
		return true
	}
	return false
}
