package prepare

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/prepare/evidence"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/target/places"
)

// triedInputs is how many inputs the choice of libraries starts from. A traced run costs some tens of plain ones.
const triedInputs = 16

// readSeed returns the default seed for the path "".
func readSeed(path string) ([]byte, error) {
	if path == "" {
		return []byte(corpus.DefaultSeed), nil
	}
	data, _, err := corpus.ReadInput(nil, path, input.UsualSize)
	return data, err
}

// sampleInputs reads an even spread of the files, and adds two inputs that are sure to differ from them.
func sampleInputs(w *workspace.Workspace, files []string) (inputs [][]byte, err error) {
	if w.Function != "" && locateFunction(w) == nil {
		return [][]byte{w.StartInput}, nil // a run shows only the plug-ins, one of which may hold the function
	}
	if len(files) == 0 {
		files = []string{""}
	}
	for part := range slices.Chunk(files, (len(files)+triedInputs-1)/triedInputs) {
		input, err := readSeed(part[0])
		if err != nil {
			return nil, err
		}
		inputs = append(inputs, input)
	}
	return append(inputs, inputs[0][:len(inputs[0])/2], nil), nil
}

// locateFunction finds --function. It returns nil until there are up-to-date tables to look in.
func locateFunction(w *workspace.Workspace) *evidence.Function {
	manifest, err := target.Open(w.TargetDir())
	if w.Function == "" || err != nil || manifest.Modules[0].SHA256 != w.SHA256 {
		return nil
	}
	module, block, err := places.Find(manifest, w.Function)
	if err != nil {
		return nil // the executor says what is wrong
	}
	path := manifest.Modules[module].Path
	image, err := elfimage.Open(path)
	if err != nil || fmt.Sprintf("%x", sha256.Sum256(image.Data)) != manifest.Modules[module].SHA256 {
		return nil
	}
	return &evidence.Function{
		Path: path, Offset: image.Offset(block.Addr), DataArg: cmp.Or(w.DataArg, 1), SizeArg: cmp.Or(w.SizeArg, 2), StartInput: w.StartInput,
	}
}
