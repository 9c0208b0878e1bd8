package shrink

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"pgregory.net/rapid"

	"spotfuzz/exec"
	"spotfuzz/internal/base/hitcount"
	"spotfuzz/internal/campaign/coverage"
	"spotfuzz/internal/target/input"
)

func TestInputKeepsOnlyWhatMatters(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		noise := rapid.StringOfN(rapid.RuneFrom([]rune("abc\x00")), 0, 300, -1)
		input := noise.Draw(t, "before") + "<xyz>" + noise.Draw(t, "after")
		got, err := shrinkBytes([]byte(input), func(int, int) {}, func(b []byte) (bool, error) {
			open := bytes.IndexByte(b, '<')
			return open >= 0 && bytes.IndexByte(b, '>') == open+4, nil
		})
		if string(got) != "<000>" || err != nil {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

func TestInputReturnsItsBestWhenStopped(t *testing.T) {
	stop, runs := errors.New("stop"), 0
	got, err := shrinkBytes([]byte("1234567x"), func(int, int) {}, func(b []byte) (bool, error) {
		if runs++; runs > 3 {
			return true, stop
		}
		return bytes.Contains(b, []byte("x")), nil
	})
	if string(got) != "567x" || !errors.Is(err, stop) {
		t.Errorf("got %q, %v", got, err)
	}
}

// histogram is a program that takes edge b once for each byte b, and crashes on a 0.
type histogram struct {
	exec.Executor
	known *coverage.Map
}

func (h histogram) Info() exec.Info { return exec.Info{Edges: 256} }

func (h histogram) Run(request exec.Request) (exec.Response, error) {
	h.known.Add(request.Known)
	r, err := h.Trace(request.Inputs[0].Flat(nil))
	return exec.Response{Results: []exec.Result{r}}, err
}

func (h histogram) Trace(input []byte) (r exec.Result, _ error) {
	for b := range byte(16) {
		if n := bytes.Count(input, []byte{b}); n > 0 {
			r.Hits = append(r.Hits, exec.Hit{Edge: uint32(b), Count: uint8(n)})
		}
	}
	if bytes.IndexByte(input, 0) >= 0 {
		r.Status = exec.Crashed
	}
	r.Path, r.New = 1, h.known.Judge(r.Hits) != coverage.Known
	return r, nil
}

func TestCorpusKeepsEveryEdge(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		edgesOnly, crashes := rapid.Bool().Draw(t, "edgesOnly"), 0
		program := histogram{known: coverage.NewMap(256)}
		var files []string
		features := map[string][]exec.Hit{}
		for i, input := range rapid.SliceOfN(rapid.SliceOfN(rapid.ByteRange(0, 15), 0, 12), 0, 20).Draw(t, "inputs") {
			files = append(files, filepath.Join(dir, fmt.Sprint(i)))
			if err := os.WriteFile(files[i], input, 0o644); err != nil {
				t.Fatal(err)
			}
			if r, _ := program.Trace(input); r.Status == exec.Exited {
				features[files[i]] = r.Hits
			} else {
				crashes++
			}
		}
		reach := func(files []string) map[[2]uint32]bool {
			all := map[[2]uint32]bool{}
			for _, file := range files {
				for _, hit := range features[file] {
					if edgesOnly {
						hit.Count = 1
					}
					all[[2]uint32{hit.Edge, uint32(hitcount.Bucket(hit.Count))}] = true
				}
			}
			return all
		}
		got, err := Corpus(program, input.Form{}, files, edgesOnly, nil)
		if err != nil || got.Crashed != crashes || !maps.Equal(reach(got.Kept), reach(files)) || len(got.Kept) > len(reach(files)) {
			t.Fatalf("got %+v, %v", got, err)
		}
	})
}
