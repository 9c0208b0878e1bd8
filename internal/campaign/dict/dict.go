// Package dict reads dictionaries of tokens for the mutator.
package dict

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"spotfuzz/internal/store/corpus"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxToken = 128      // as in AFL++
	maxFile  = 16 << 20 // far above any real dictionary; a larger file is a mistaken argument
)

// Load reads a dictionary in the format of AFL++ and libFuzzer, or a folder with
// one token a file. FILE@N also takes the tokens of the levels up to N.
// As in AFL++, a bad line is skipped. The warning then names the first few.
func Load(path string) (tokens [][]byte, warning string, err error) {
	level := 0
	info, err := os.Stat(path)
	if at := strings.LastIndexByte(path, '@'); at >= 0 && errors.Is(err, fs.ErrNotExist) {
		if n, notNumber := strconv.Atoi(path[at+1:]); notNumber == nil {
			path, level = path[:at], n
			info, err = os.Stat(path)
		}
	}
	if err != nil {
		return nil, "", fmt.Errorf("cannot read the dictionary: %w", err)
	}
	var skipped []string
	if info.IsDir() {
		tokens, skipped, err = loadFolder(path)
	} else {
		tokens, skipped, err = loadFile(path, level)
	}
	if err == nil && len(tokens) == 0 {
		err = errors.New("it holds no token; " + cmp.Or(cmp.Or(skipped...), `write one a line, as in name="value"`))
	}
	if err != nil {
		return nil, "", fmt.Errorf("dictionary %s: %w", path, err)
	}
	if len(skipped) > 0 {
		const shown = 3
		warning = fmt.Sprintf("dictionary %s: %d of %d entries are skipped:\n  %s", path, len(skipped), len(skipped)+len(tokens),
			strings.Join(skipped[:min(len(skipped), shown)], "\n  "))
	}
	return unique(tokens), warning, nil
}

func loadFolder(dir string) (tokens [][]byte, skipped []string, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, nil, err
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || entry.Name()[0] == '.' {
			continue
		}
		token, cut, err := corpus.ReadInput(nil, path, maxToken)
		if err != nil {
			return nil, nil, err
		}
		if cut {
			skipped = append(skipped, fmt.Sprintf("%q is over %d bytes; in a folder each file is one token, so name the file itself if it is a dictionary", entry.Name(), maxToken))
		} else if len(token) > 0 {
			tokens = append(tokens, token)
		}
	}
	return tokens, skipped, nil
}

func loadFile(path string, level int) (tokens [][]byte, skipped []string, err error) {
	data, cut, err := corpus.ReadInput(nil, path, maxFile)
	if err != nil {
		return nil, nil, err
	}
	if cut {
		return nil, nil, fmt.Errorf("it is over %d MiB; check that this is the right file", maxFile>>20)
	}
	return parse(data, level)
}

// entry matches [name][@level][=]"value", and a comment after it.
var entry = regexp.MustCompile(`^[^"@=]*(?:@(\d+))?[^"]*"(.*)"\s*(?:#[^"]*)?$`)

func parse(data []byte, level int) (tokens [][]byte, skipped []string, err error) {
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, nil, err
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	if isWordList(text) {
		for word := range strings.FieldsSeq(text) {
			if len(word) <= maxToken {
				tokens = append(tokens, []byte(word))
			}
		}
		return tokens, nil, nil
	}
	for i, line := range strings.Split(text, "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		match := entry.FindStringSubmatch(line)
		if match == nil {
			skipped = append(skipped, fmt.Sprintf(`line %d: %.60q is not of the form name="value"; put the token in straight double quotes`, i+1, line))
			continue
		}
		token, err := unescape(match[2])
		if err != nil {
			skipped = append(skipped, fmt.Sprintf("line %d: %v", i+1, err))
			continue
		}
		if n, _ := strconv.Atoi(match[1]); n <= level && len(token) > 0 {
			tokens = append(tokens, token)
		}
	}
	return tokens, skipped, nil
}

// isWordList reports whether text has many lines, nearly all of one word, and no
// quotes, as AFL++'s own ruby.dict has.
func isWordList(text string) bool {
	const many = 10
	lines, words := 0, 0
	for line := range strings.Lines(text) {
		n := len(strings.Fields(line))
		lines, words = lines+min(n, 1), words+n
	}
	return lines >= many && words-lines <= lines/many && !strings.Contains(text, `"`)
}

// unescape also takes C's \n, \r and \t, which published dictionaries use although AFL++ does not.
func unescape(value string) (token []byte, err error) {
	for rest := value; ; {
		plain, escape, found := strings.Cut(rest, `\`)
		if token = append(token, plain...); len(token) > maxToken {
			return nil, fmt.Errorf("the token is over %d bytes; shorten it, or use it as a seed", maxToken)
		}
		if !found {
			return token, nil
		}
		if i := strings.IndexAny(escape, `\"nrt`); i == 0 {
			token, rest = append(token, "\\\"\n\r\t"[strings.IndexByte(`\"nrt`, escape[0])]), escape[1:]
			continue
		}
		if len(escape) >= 3 && escape[0] == 'x' {
			if token, err = hex.AppendDecode(token, []byte(escape[1:3])); err == nil {
				rest = escape[3:]
				continue
			}
		}
		return nil, fmt.Errorf(`bad escape in %.60q; write \\ for a backslash, \" for a quote and \xNN for any byte`, value)
	}
}

func unique(tokens [][]byte) (out [][]byte) {
	seen := map[string]bool{}
	for _, token := range tokens {
		if !seen[string(token)] {
			seen[string(token)] = true
			out = append(out, bytes.Clone(token))
		}
	}
	return out
}
