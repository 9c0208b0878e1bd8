package bench

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sort"
	"strings"

	"github.com/google/shlex"
	"go.yaml.in/yaml/v3"
)

const (
	suiteVersion = 1
	// maxSuiteSize is room for thousands of targets.
	maxSuiteSize = 1 << 20
)

// LoadSuite reads a suite file. Its errors name the line.
func LoadSuite(path string) ([]*Target, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%w; name a suite file, or put a command line after --", err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxSuiteSize+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxSuiteSize {
		return nil, fmt.Errorf("%s is over 1 MiB, too large for a suite; a program goes after --", path)
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	targets, err := parseSuite(text, dir)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for _, t := range targets {
		t.file = path
	}
	return targets, nil
}

func mistake(at *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", at.Line, fmt.Sprintf(format, args...))
}

// documents reads the first two documents, or as many as there are.
func documents(text []byte) (docs []*yaml.Node, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for len(docs) < 2 {
		doc := new(yaml.Node)
		if err := decoder.Decode(doc); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		docs = append(docs, doc)
	}
	return docs, nil
}

// locate gives a syntax error its line. The library's own is often absent or
// that of the enclosing block, so this looks for the shortest text that fails alike.
func locate(text []byte, syntax error) error {
	ends := []int{0}
	for line := range bytes.Lines(text) {
		ends = append(ends, ends[len(ends)-1]+len(line))
	}
	line := sort.Search(len(ends), func(n int) bool {
		_, err := documents(text[:ends[n]])
		return err != nil && err.Error() == syntax.Error()
	})
	return fmt.Errorf("line %d: this is not YAML: %s", line, yamlPrefix.ReplaceAllString(syntax.Error(), ""))
}

var yamlPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

func parseSuite(text []byte, dir string) ([]*Target, error) {
	docs, err := documents(text)
	switch {
	case err != nil:
		return nil, locate(text, err)
	case len(docs) == 0:
		return nil, errors.New("line 1: the file is empty; a suite has a version and a list of targets")
	case len(docs) > 1:
		return nil, mistake(docs[1], "a suite is one document; remove the ---")
	}
	root := docs[0].Content[0]
	var version int
	var list yaml.Node
	lines, err := decodeKeys(root, []key{{"version", &version, "a number"}, {"targets", &list, "a list"}})
	if err != nil {
		return nil, err
	}
	if version != suiteVersion {
		return nil, fmt.Errorf("line %d: this spotfuzz reads suites that say `version: %d`", max(root.Line, lines["version"]), suiteVersion)
	}
	if list.Kind != yaml.SequenceNode || len(list.Content) == 0 {
		return nil, fmt.Errorf("line %d: `targets` must list at least one target", max(root.Line, lines["targets"]))
	}
	var targets []*Target
	named := map[string]int{}
	for _, node := range list.Content {
		t, err := parseTarget(node, dir)
		if err != nil {
			return nil, err
		}
		if first, taken := named[t.Name]; taken {
			return nil, mistake(node, "the target on line %d is also named %q; give one of them another `name`", first, t.Name)
		}
		named[t.Name] = node.Line
		targets = append(targets, t)
	}
	return targets, nil
}

func parseTarget(node *yaml.Node, dir string) (*Target, error) {
	t := &Target{Dir: dir}
	var command string
	var err error
	t.lines, err = decodeKeys(node, []key{
		{"name", &t.Name, "text"},
		{"command", &command, "a command line"},
		{"seeds", &t.Seeds, "a folder"},
		{"dict", &t.Dict, "a file"},
		{"libs", &t.Libs, "a list of library names"},
		{"copy", &t.Copy, "true or false"},
		{"builds", &t.Builds, "a `LABEL: PATH` for each build"},
		{"cmplog", &t.CmpLog, "a file"},
		{"function", &t.Function, "a function or an address"},
		{"entry", &t.Entry, "a function or an address"},
		{"persistent", &t.Persistent, "a function or an address"},
		{"port", &t.Port, "a socket, as --port does"},
		{"protocol", &t.Protocol, "one of AFLNet's, such as FTP"},
	})
	if err != nil {
		return nil, err
	}
	if t.Command, err = shlex.Split(command); err != nil {
		return nil, fmt.Errorf("line %d: the command has an open quote or ends in a backslash", t.lines["command"])
	}
	if len(t.Command) == 0 {
		return nil, mistake(node, "this target has no `command`")
	}
	if t.Name == "" {
		t.Name = filepath.Base(t.Command[0])
	}
	return t, nil
}

// key is one setting of a mapping: where its value goes, and what it must be.
type key struct {
	name  string
	value any
	want  string
}

// decodeKeys fills the keys from a mapping, and returns the line of each that it has.
func decodeKeys(node *yaml.Node, keys []key) (map[string]int, error) {
	var names []string
	for _, k := range keys {
		names = append(names, k.name)
	}
	known := strings.Join(names, ", ")
	if node.Kind != yaml.MappingNode {
		return nil, mistake(node, "expected `key: value` lines, with keys from: %s", known)
	}
	lines := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		name, value := pair[0], pair[1]
		i := slices.Index(names, name.Value)
		switch {
		case i < 0:
			return nil, mistake(name, "unknown key %q; the keys here are: %s", name.Value, known)
		case lines[name.Value] != 0:
			return nil, mistake(name, "`%s` is already set on line %d", name.Value, lines[name.Value])
		case value.Tag == "!!null" || value.Decode(keys[i].value) != nil:
			return nil, mistake(name, "`%s` takes %s", name.Value, keys[i].want)
		}
		lines[name.Value] = name.Line
	}
	return lines, nil
}

// Select returns the targets with the given names, or all if none is given.
func Select(targets []*Target, names []string) ([]*Target, error) {
	var all []string
	for _, t := range targets {
		all = append(all, t.Name)
	}
	for _, name := range names {
		if !slices.Contains(all, name) {
			return nil, fmt.Errorf("no target is named %q; there are: %s", name, strings.Join(all, ", "))
		}
	}
	return slices.DeleteFunc(slices.Clone(targets), func(t *Target) bool {
		return len(names) > 0 && !slices.Contains(names, t.Name)
	}), nil
}

// AddBuild gives a target the build that "[TARGET:]LABEL=PATH" names.
func AddBuild(targets []*Target, text string) (err error) {
	label, path, ok := strings.Cut(text, "=")
	if i := strings.LastIndex(label, ":"); i >= 0 {
		if targets, err = Select(targets, []string{label[:i]}); err != nil {
			return err
		}
		label = label[i+1:]
	}
	if !ok || len(targets) != 1 {
		return fmt.Errorf("%q names no build; write LABEL=PATH, or TARGET:LABEL=PATH where there are several targets", text)
	}
	t := targets[0]
	if t.Builds == nil {
		t.Builds = map[string]string{}
	}
	t.Builds[label], err = filepath.Abs(path)
	return err
}
