package shrink

import (
	"cmp"
	"os"
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/base/hitcount"
	"spotfuzz/internal/campaign/coverage"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/target/input"
)

// A batch of files ends at whichever limit comes first.
const (
	batchFiles = 256
	batchBytes = 4 << 20
)

// Selection is what Corpus made of the files.
type Selection struct {
	Kept                   []string
	Edges                  int // that they take
	Crashed, Hung, TooLong int // files that were left out for these reasons
}

// Corpus chooses few and small files that together take every edge of all, and,
// unless edgesOnly is set, in every bucket of hit counts. Progress may be nil.
func Corpus(executor exec.Executor, form input.Form, files []string, edgesOnly bool, progress func(done, total int)) (Selection, error) {
	c := chooser{executor: executor, edgesOnly: edgesOnly, known: coverage.NewMap(executor.Info().Edges)}
	files, err := c.bySize(files)
	if err != nil {
		return Selection{}, err
	}
	for done := 0; done < len(files); {
		var inputs []input.Input
		for size := 0; done+len(inputs) < len(files) && len(inputs) < batchFiles && size < batchBytes; {
			data, _, err := corpus.ReadInput(nil, files[done+len(inputs)], input.MaxSize)
			if err != nil {
				return Selection{}, err
			}
			inputs, size = append(inputs, form.Parse(nil, data)), size+len(data)
		}
		if err := c.run(files[done:], inputs); err != nil {
			return Selection{}, err
		}
		if done += len(inputs); progress != nil {
			progress(done, len(files))
		}
	}
	c.choose()
	return c.Selection, nil
}

// chooser runs the files smallest first, so the executor need report only those
// that add something: each is the smallest file with what it adds.
type chooser struct {
	Selection
	executor   exec.Executor
	edgesOnly  bool
	known      *coverage.Map
	candidates []candidate
	untold     []exec.Hit // what the executor has yet to hear is known
}

type candidate struct {
	file       string
	hits, adds []exec.Hit
}

func (c *chooser) bySize(files []string) ([]string, error) {
	sizes := make(map[string]int64, len(files))
	var usable []string
	for _, file := range files {
		info, err := os.Stat(file)
		if err != nil {
			return nil, err
		}
		if info.Size() > input.MaxSize {
			c.TooLong++
			continue
		}
		sizes[file], usable = info.Size(), append(usable, file)
	}
	slices.SortStableFunc(usable, func(a, b string) int { return cmp.Compare(sizes[a], sizes[b]) })
	return usable, nil
}

func (c *chooser) run(files []string, inputs []input.Input) error {
	for done := 0; done < len(inputs); {
		response, err := c.executor.Run(exec.Request{Inputs: inputs[done:], Known: c.untold})
		if c.untold = nil; err != nil {
			return err
		}
		for _, r := range slices.Clone(response.Results) {
			// With no Path, the executor sees only new blocks, and would miss a new edge.
			if r.New || r.Status != exec.Exited || r.Path == 0 {
				if err := c.trace(files[done], inputs[done]); err != nil {
					return err
				}
			}
			done++
		}
	}
	return nil
}

// trace returns a result that is the caller's to keep.
func trace(executor exec.Executor, in input.Input) (exec.Result, error) {
	response, err := executor.Run(exec.Trace(in))
	r := response.Last()
	r.Hits = slices.Clone(r.Hits)
	return r, err
}

func (c *chooser) trace(file string, in input.Input) error {
	r, err := trace(c.executor, in)
	switch {
	case err != nil:
		return err
	case r.Status == exec.Crashed:
		c.Crashed++
		return nil
	case r.Status == exec.TimedOut:
		c.Hung++
		return nil
	}
	hits := r.Hits
	c.untold = append(c.untold, hits...)
	if c.edgesOnly {
		forgetCounts(hits)
	}
	var adds []exec.Hit
	for i := range hits {
		if c.known.Judge(hits[i:i+1]) != coverage.Known {
			adds = append(adds, hits[i])
		}
	}
	if len(adds) > 0 {
		c.known.Add(adds)
		c.candidates = append(c.candidates, candidate{file, hits, adds})
	}
	return nil
}

// choose drops each candidate whose additions the larger ones, which must stay anyway, make too.
func (c *chooser) choose() {
	covered := coverage.NewMap(c.executor.Info().Edges)
	for _, candidate := range slices.Backward(c.candidates) {
		if covered.Judge(candidate.adds) != coverage.Known {
			covered.Add(candidate.hits)
			c.Kept = append(c.Kept, candidate.file)
		}
	}
	slices.Reverse(c.Kept)
	c.Edges = covered.Edges()
}

func forgetCounts(hits []exec.Hit) {
	for i := range hits {
		hits[i].Count = 1
	}
}

// SameCoverage returns a test of whether an input ends as original does, and on
// the same edges. Unless edgesOnly is set, their buckets of hit counts must agree too.
func SameCoverage(executor exec.Executor, original input.Input, edgesOnly bool) (func(input.Input) (bool, error), error) {
	want, err := trace(executor, original)
	return func(in input.Input) (bool, error) {
		got, err := trace(executor, in)
		return got.Status == want.Status && got.ExitCode == want.ExitCode && slices.EqualFunc(got.Hits, want.Hits, func(a, b exec.Hit) bool {
			return a.Edge == b.Edge && (edgesOnly || hitcount.Bucket(a.Count) == hitcount.Bucket(b.Count))
		}), err
	}, err
}
