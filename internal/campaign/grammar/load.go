package grammar

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxFile holds a list of a million words; a larger file is a mistaken argument.
const maxFile = 64 << 20

// Load reads a grammar of ANTLR 4, or one in the JSON of AFL++'s Grammar Mutator
// or of the Fuzzing Book. FILE@RULE names the rule that inputs start from.
func Load(path string) (*Grammar, error) {
	start := ""
	_, err := os.Stat(path)
	if at := strings.LastIndexByte(path, '@'); at >= 0 && errors.Is(err, fs.ErrNotExist) {
		path, start = path[:at], path[at+1:]
	}
	g, err := load(path, start)
	if err != nil {
		return nil, fmt.Errorf("grammar %s: %w", path, err)
	}
	return g, nil
}

func load(path, start string) (*Grammar, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	g := newGrammar()
	if strings.HasPrefix(strings.TrimSpace(text), "{") {
		err = g.readJSON(text)
	} else {
		err = g.readANTLR(path, text)
	}
	if err != nil {
		return nil, err
	}
	if start != "" {
		r, known := g.byName[start]
		if !known {
			r, known = g.byName["<"+start+">"]
		}
		if !known || len(g.rules[r].alternatives) == 0 {
			return nil, fmt.Errorf("it has no rule %s to start from", start)
		}
		g.start = r
	}
	g.start = g.newRule(g.Start(), false, append(g.leading, g.start))
	g.factor()
	if err := g.summarise(); err != nil {
		if len(g.Warnings) > 0 { // the likelier cause
			err = errors.New(g.Warnings[0] + ", and no input is left")
		}
		return nil, err
	}
	g.index()
	return g, nil
}

func readText(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = f.Close() }()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), maxFile+1))
	if len(data) > maxFile {
		return "", fmt.Errorf("it is over %d MiB; check that this is the right file", maxFile>>20)
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), err
}
