package prepare

import (
	"cmp"
	"crypto/sha256"
	"fmt"

	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/prepare/evidence"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/places"
)

// function locates --function. It is nil until a sound target has the tables for that.
func (t *Target) function() *evidence.Function {
	manifest, err := target.Open(t.TargetDir())
	if t.Function == "" || err != nil || manifest.Modules[0].SHA256 != t.SHA256 {
		return nil
	}
	module, block, err := places.Find(manifest, t.Function)
	if err != nil {
		return nil // the executor says what is wrong
	}
	path := manifest.Modules[module].Path
	image, err := elfimage.Open(path)
	if err != nil || fmt.Sprintf("%x", sha256.Sum256(image.Data)) != manifest.Modules[module].SHA256 {
		return nil
	}
	return &evidence.Function{
		Path: path, Offset: image.Offset(block.Addr), DataArg: cmp.Or(t.DataArg, 1), SizeArg: cmp.Or(t.SizeArg, 2), StartInput: t.StartInput,
	}
}

// followFunction chooses the libraries again once a first rewrite has shown where
// --function is, and rewrites again if its calls lead to more.
func (t *Target) followFunction() error {
	if t.choice == nil || t.choice.Function != nil || t.function() == nil {
		return nil
	}
	t.choice.Close()
	t.choice = nil
	return t.Prepare()
}
