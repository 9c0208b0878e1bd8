package csource

import (
	"testing"

	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/target/calllist"
)

// The lists have each kind of value and step, and names that C or its headers have a meaning for.
func TestSourcesCompile(t *testing.T) {
	var lists []calllist.List
	for _, text := range []string{
		`errno = open(path, 1); open(data); int = "a.b$"("*/ ??/ \\\n", errno?); stdin = (double)f(1e21, -0.5f, (int64)size); linux = "new"(-9223372036854775808)`,
		`s = new(8); s@0 = string; s@8:4 = 1.5f; s@16:8 = 2.5; n = s@4:2; t = new(n); calls = &s@8; i0 = 5 % s@0:1; y1 = function(free); n = $product(n, 16); t = $array(n, new(n)); while ($less(i?, n)) { i = $sum(i?, 1) } free(&n); main(fd, outfd, file, outfile, outpath)`,
		`while ((x = (char)input_string(returns(-1), echo(6), reader(1, 2), filler(3, 2), escape)) >= -1) { if ((x@8 = (double)run(x)) == 0) { f(&x@0) } }`,
		`_ZN1a1bEv(std::string); _ZN1a1bEi(std::istream); _ZN1aD1Ev(); a_b(); read_input(); callback_1()`,
	} {
		list, err := calllist.Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		lists = append(lists, list)
	}
	library := Library{Name: "lib\n.so\\", HostFunctions: []string{"int"}, HostVariables: []string{"data"}}
	for _, s := range []Source{Program(lists[0], library, "a\n%s"), Program(lists[1], library, "a\n%s"), Program(lists[2], library, "a\n%s"), Harness(lists[:3], library), Harness(lists, library)} {
		testprog.Run(t, map[string]string{"cc": "gcc", "c++": "g++"}[s.Compiler], "-c", "-o", "/dev/null", "-Werror", testprog.Source(t, "calls"+s.Ending, s.Text))
	}
}
