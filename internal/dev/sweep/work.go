package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"spotfuzz/internal/target"
	"spotfuzz/internal/target/abi"
)

// setUp makes, with the machine's own programs, the files that the work reads.
const setUp = `set -e
for i in 1 2 3 4 5 6; do cat /usr/share/common-licenses/*; done >text
seq 1 30000 | shuf --random-source=text >numbers
cp /usr/bin/ls elf
gzip -k text; xz -k text; bzip2 -k text
printf '#include <map>\n#include <string>\nstd::map<std::string,int> m;\nint main(){return m["a"]++;}\n' >a.cc
g++ -g -fPIC -c a.cc; g++ a.o -o debug
cp "$(go env GOROOT)/src/net/http/server.go" .
jq -R '{line: ., words: split(" ")}' /usr/share/common-licenses/GPL-3 >lines.json
{ echo '<r>'; sed 's|.*|<n v="&">&</n>|' numbers; echo '</r>'; } >doc.xml
git init -q repo
for f in /usr/share/common-licenses/*; do
	cp "$f" repo/file; git -C repo add file
	git -C repo -c user.name=a -c user.email=a@example.invalid commit -q --allow-empty -m "$f"
done
git -C repo gc -q
`

// work is every program that the sweep runs, with its command lines. Each only
// reads setUp's files, and writes to its standard output.
var work = map[string][][]string{
	"addr2line": {{"-Cfe", "debug", "0x2200", "0x2400", "0x2800"}},
	"base64":    {{"elf"}},
	"bash": {{"-c", `declare -A n; while read -ra w; do for x in "${w[@]}"; do ((n[k${x//[^a-z]}]++)); done; done </usr/share/common-licenses/GPL-3
		f() { (($1 < 2)) && echo $1 || echo $(($(f $(($1-1))) + $(f $(($1-2))))); }; f 7; trap 'echo trapped' USR1; kill -USR1 $$; declare -p n`}},
	"bzip2":     {{"-c", "text"}, {"-dc", "text.bz2"}},
	"cut":       {{"-d ", "-f2-5", "text"}},
	"date":      {{"-ud", "2020-02-29 12:00 +13 months", "+%c %j %V"}},
	"diff":      {{"-u", "/usr/share/common-licenses/GPL-2", "/usr/share/common-licenses/GPL-3"}},
	"factor":    {{"18446744073709551617", "600851475143"}},
	"find":      {{"repo", "-type", "f", "-size", "+0", "-printf", "%p %s\n"}},
	"gdb":       {{"-nx", "-batch", "-iex", "set debuginfod enabled off", "-ex", "ptype m", "-ex", "print nothing", "-ex", "disassemble /s main", "-ex", "python print(gdb.lookup_type('int').sizeof)", "debug"}},
	"git":       {{"-C", "repo", "log", "-p", "--stat"}, {"-C", "repo", "blame", "file"}, {"-C", "repo", "fsck", "--full"}},
	"gofmt":     {{"-s", "-r", "a + b -> b + a", "server.go"}},
	"grep":      {{"-noE", `\b(\w+)ing (the|a) \w+`, "text"}, {"-cP", `(\w)\1.*\d`, "text"}},
	"gzip":      {{"-9c", "text"}, {"-dc", "text.gz"}},
	"jq":        {{"-s", "map(.words[]) | group_by(.) | map({(.[0]): length}) | add", "lines.json"}},
	"ld.gold":   {{"-shared", "-M", "-o", "/dev/null", "a.o"}},
	"ls":        {{"-lR", "repo"}},
	"nm":        {{"-Cl", "debug"}},
	"node":      {{"-e", `const t=fs.readFileSync('text');let n=0;for(let i=0;i<3e6;i++)n=(n*31+i)%1000003;try{null.x}catch(e){console.log(e.message)};console.log(n,zlib.gzipSync(t).length,crypto.createHash('sha256').update(t).digest('hex'),JSON.stringify(String(t).match(/\w+ing/g).sort()))`}},
	"objdump":   {{"-dx", "elf"}, {"-SC", "debug"}},
	"od":        {{"-tx2", "-tf8", "elf"}},
	"openssl":   {{"dgst", "-sha512", "text"}, {"dgst", "-sha3-256", "text"}, {"enc", "-aes-128-cbc", "-pbkdf2", "-nosalt", "-k", "a", "-in", "text"}, {"enc", "-chacha20", "-pbkdf2", "-nosalt", "-k", "a", "-in", "text"}, {"prime", "170141183460469231731687303715884105727"}},
	"perl":      {{"-MList::Util=sum", "-ne", `$n{lc $_}++ for /\w+/g; END { eval { die "x\n" }; print $@, sum(values %n), map "$_ $n{$_}\n", sort keys %n }`, "text"}},
	"python3":   {{"-I", "-c", "import ast,collections,decimal,json,re,zlib\nt=open('text').read()\nprint(json.dumps(collections.Counter(re.findall(r'\\w+',t))),zlib.crc32(t.encode()),decimal.Decimal(2).sqrt(),ast.dump(ast.parse(open(ast.__file__).read())))"}},
	"readelf":   {{"-aw", "debug"}},
	"sed":       {{"-E", `s/([a-z]+) ([a-z]+)/\2 \U\1/g`, "text"}},
	"sha256sum": {{"text", "elf"}},
	"sort":      {{"text"}, {"-n", "numbers"}},
	"sqlite3":   {{":memory:", "create table t(i integer)", ".import numbers t", "create index x on t(i)", "select i%97, sum(i), json_group_array(i/999), rank() over (order by sum(i)) from t group by 1"}},
	"strings":   {{"-a", "elf"}},
	"tar":       {{"-cf", "-", "repo"}},
	"wc":        {{"text", "elf"}},
	"xmllint":   {{"--nonet", "--format", "doc.xml"}, {"--nonet", "--xpath", "sum(//n[@v mod 7 = 0])", "doc.xml"}},
	"xz":        {{"-c", "-T2", "text"}, {"-dc", "text.xz"}},
}

// patience ends a build that hangs.
const patience = 2 * time.Minute

// agrees runs a program's work in dir, on the original and on each build.
func agrees(m *target.Manifest, lines [][]string, dir string) error {
	original := m.Modules[0].Path
	for _, args := range lines {
		want, err := outcome(original, original, args, dir)
		if err != nil {
			return err
		}
		// Two failures that agree would prove nothing.
		if want.status != "exit status 0" && want.printed == 0 {
			return fmt.Errorf("the original fails on %q: %+v", args, want)
		}
		for build := range abi.Build(abi.Builds) {
			got, err := outcome(m.File(build, 0), original, args, dir)
			if err != nil {
				return err
			}
			if got != want {
				return fmt.Errorf("the %v build differs on %q: %+v, not %+v", build, args, got, want)
			}
		}
	}
	return nil
}

// result is all that a run shows.
type result struct {
	status, stderr, hash string
	printed              int
}

func outcome(file, argv0 string, args []string, dir string) (result, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, file, args...)
	cmd.Args[0], cmd.Dir, cmd.Stderr = argv0, dir, &stderr
	stdout, err := cmd.Output()
	if cmd.ProcessState == nil {
		return result{}, err
	}
	return result{cmd.ProcessState.String(), stderr.String(), fmt.Sprintf("%.8x", sha256.Sum256(stdout)), len(stdout)}, nil
}
