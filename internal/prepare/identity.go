package prepare

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"os"

	"spotfuzz/internal/base/release"
	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/places"
)

// Identity changes with anything that decides which edges an input takes, or their ids.
func (t *Target) Identity() string {
	config, ids := t.Config(), t.ExecutorName()
	config.TargetDir, config.Timeout, config.Expected = "", 0, nil
	if ids == executors.Snapshot {
		ids = executors.Fork
	}
	manifest, _ := target.Open(t.TargetDir()) // under QEMU there is none
	if manifest != nil {
		manifest.Files = nil // they say nothing about edges
	}
	choices := t.Rewrite
	choices.Found, choices.Unfit = nil, nil // the manifest has those that were taken in
	described, _ := json.Marshal([]any{release.Version(), t.SHA256, choices, config, ids, manifest})
	return fmt.Sprintf("%x", sha256.Sum256(described))
}

func hashFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	// The rewriter refuses a larger file, and should be quick to say so.
	_, err = io.Copy(hash, io.LimitReader(file, elfimage.MaxSpan))
	return hex.EncodeToString(hash.Sum(nil)), err
}

// EdgeNames is nil, and so knows no edge, where ids do not come from the target's tables.
func (t *Target) EdgeNames() *places.Edges {
	if t.ExecutorName() == executors.Qemu {
		return nil
	}
	edges, err := places.OpenEdges(t.TargetDir())
	if err != nil {
		return nil
	}
	return edges
}
