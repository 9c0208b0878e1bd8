package campaign

import (
	"spotfuzz/exec"
	"spotfuzz/internal/store/corpus"
)

// simulator is what an executor on the simulated kernel can tell besides results.
type simulator interface {
	// Recovered counts the faults, over all runs, whose handler was left by a jump.
	Recovered() uint64
	// AbsentCall names a system call that the program wanted and the simulation lacks, if any.
	AbsentCall() string
}

func (r *runner) recovered() uint64 {
	if s, ok := r.executor.(simulator); ok {
		return s.Recovered()
	}
	return 0
}

func (r *runner) absentCall() string {
	if s, ok := r.executor.(simulator); ok {
		return s.AbsentCall()
	}
	return ""
}

const recoveredLabel = "handled:by-jump"

// keepRecovered saves the first of some inputs on which the program faults, and
// then jumps out of its handler. That is no crash, since some programs probe memory
// so on purpose, but it may hide one. So the user is told, and gets one example.
func (j *judge) keepRecovered(from origin, inputs [][]byte, first, end int) error {
	var result [1]exec.Result
	for i := first; i < end && !j.disputes.hasSaid(recoveredLabel); i++ {
		before := j.runner.recovered()
		if _, err := j.runner.run(inputs[i:i+1], result[:]); err != nil {
			return err
		}
		if j.runner.recovered() <= before {
			continue
		}
		j.disputes.sayOnce(recoveredLabel, "the program catches a fault of its own and jumps out of the handler, which may hide a bug. "+
			"An example is in unconfirmed/, marked %s; gdb stops at the fault", recoveredLabel)
		from = from.at(i)
		from.label = recoveredLabel
		return j.faults.save(&corpus.Record{Kind: corpus.Unconfirmed}, 0, from, inputs[i], func() bool { return true })
	}
	return nil
}
