package fidelity

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/target/abi"
	"spotfuzz/rewrite"
)

// eachWay checks one source, stripped, under each compiler command line.
func eachWay(t *testing.T, source string, ways ...string) {
	for _, how := range ways {
		parallel(t, how, func(t *testing.T) { wantFaithful(t, strip, compile(t, source, how)) })
	}
}

func TestOptimisationLevels(t *testing.T) {
	for _, compiler := range []string{"gcc", "clang"} {
		for _, level := range []string{"-O0", "-O1", "-O2", "-O3", "-Os"} {
			how := compiler + " " + level
			eachWay(t, "general.c", how+" -fPIE -pie", how+" -fno-pie -no-pie")
		}
	}
}

func TestLinking(t *testing.T) {
	eachWay(t, "general.c",
		"gcc -O2 -static",
		"gcc -O2 -static-pie",
		"clang -O2 -static -fuse-ld=lld",
		"musl-gcc -O2",
		"musl-gcc -O2 -static",
		"clang -O2 -fuse-ld=lld",
		"clang -O2 -fuse-ld=lld -fno-pie -no-pie -Wl,--no-rosegment",
		"gcc -O2 -fuse-ld=mold",
		"gcc -O2 -fuse-ld=mold -fno-pie -no-pie",
		"gcc -O2 -fuse-ld=gold",
		"gcc -O2 -Wl,-z,pack-relative-relocs",
		"gcc -O2 -Wl,-z,noseparate-code",
		"gcc -O2 -Wl,-z,now -fno-plt -fcf-protection -fstack-protector-all",
		"gcc -O2 -mcmodel=large",
		"gcc -O2 -mindirect-branch=thunk -mfunction-return=thunk",
	)
}

func TestMissingMetadata(t *testing.T) {
	for name, change := range map[string]edit{
		"nothing":         keepSymbols,
		"section headers": dropSectionHeaders,
		"unwind tables":   dropUnwindTables,
	} {
		for _, how := range []string{"gcc -O2", "clang -O2 -fno-pie -no-pie", "musl-gcc -O2 -static"} {
			parallel(t, name+" "+how, func(t *testing.T) { wantFaithful(t, change, compile(t, "general.c", how)) })
		}
	}
}

func TestExceptions(t *testing.T) {
	eachWay(t, "exceptions.cc",
		"g++ -O0",
		"g++ -O2",
		"g++ -O3 -fno-pie -no-pie",
		"g++ -O2 -static",
		"g++ -O1 -static-pie",
		"clang++ -std=c++17 -O0 -fno-pie -no-pie",
		"clang++ -std=c++17 -O2 -fuse-ld=lld",
		"clang++ -std=c++17 -O3 -fuse-ld=mold",
	)
	parallel(t, "no section headers", func(t *testing.T) {
		wantFaithful(t, dropSectionHeaders, compile(t, "exceptions.cc", "g++ -O2"))
	})
}

func TestRust(t *testing.T) { eachWay(t, "panics.rs", "rustc", "rustc -O") }

func TestGo(t *testing.T) { eachWay(t, "goruntime.go", "go", "go -buildmode=pie") }

// TestAssembly takes each file as a stripped PIE, and at a fixed address with its symbols.
func TestAssembly(t *testing.T) {
	driver := compile(t, "asm/driver.c", "gcc -O1 -c")
	sources, err := filepath.Glob("testdata/asm/*.S")
	check(t, err)
	for _, source := range sources {
		parallel(t, filepath.Base(source), func(t *testing.T) {
			wantFaithful(t, strip, testprog.Build(t, source, driver))
			wantFaithful(t, keepSymbols, testprog.Build(t, source, driver, "-no-pie"))
		})
	}
}

func TestTraps(t *testing.T) {
	const gcc, clang, musl = "gcc -O2", "clang -O1 -fno-pie -no-pie", "musl-gcc -O2 -static"
	for name, ways := range map[string][]string{
		"backtrace":      {gcc, clang, "gcc -O2 -static"},
		"cancel":         {gcc, gcc + " -fexceptions", musl},
		"cold":           {gcc, gcc + " -fno-pie -no-pie"},
		"early":          {gcc, "gcc -O2 -static-pie"},
		"generated_code": {gcc},
		"longjmp":        {gcc, clang, musl},
		"no_tls":         {gcc + " -static -nostdlib -fno-stack-protector"},
		"patched":        {gcc, clang},
		"listed_returns": {gcc, gcc + " -fno-pie -no-pie"},
		"process_state":  {gcc, clang, musl},
		"remapped":       {gcc + " -rdynamic"},
		"return_address": {gcc},
		"signals":        {gcc, clang, musl},
		"small_stack":    {gcc},
		"swapcontext":    {gcc, clang},
		"thread_block":   {gcc},
		"threads":        {gcc, musl},
		"vfork":          {gcc, musl},
	} {
		parallel(t, name, func(t *testing.T) { eachWay(t, "traps/"+name+".c", ways...) })
	}
}

func TestAppendedData(t *testing.T) {
	wantFaithful(t, func(t testing.TB, path string) {
		editBytes(t, path, func(data []byte) []byte { return append(data, "payload"...) })
	}, compile(t, "traps/appended.c", "gcc -O2"))
}

func TestFileBesideTheProgram(t *testing.T) {
	program := compile(t, "traps/own_folder.c", "gcc -O2")
	check(t, os.WriteFile(filepath.Join(filepath.Dir(program), "resource.txt"), []byte("found"), 0o644))
	wantFaithful(t, strip, program)
}

// By itself the program exits as its handler says, but the fuzzer sees the fault.
func TestHandledCrashIsACrash(t *testing.T) {
	for _, how := range []string{"gcc -O2", "gcc -O2 -static"} {
		parallel(t, how, func(t *testing.T) {
			s := rewritten(t, command(compile(t, "traps/crash_handler.c", how+" -s")))
			s.wantSame(t, finished)
			if r := s.trace(t); r.Status != exec.Crashed || r.Signal != syscall.SIGSEGV {
				t.Errorf("status %d, signal %d, exit code %d; want SIGSEGV", r.Status, r.Signal, r.ExitCode)
			}
		})
	}
}

// TestLibraries builds a product as it is shipped: bin/host, which finds a chain
// of libraries and a plug-in in lib/.
func TestLibraries(t *testing.T) {
	for name, c := range map[string]struct{ compiler, libFlags, plugIn string }{
		"runpath":          {"gcc", "", "libplugin.so"},
		"rpath":            {"gcc -Wl,--disable-new-dtags", "", "libplugin.so"},
		"plug-in by path":  {"gcc", "", "LIB/libplugin.so"},
		"plug-in, $ORIGIN": {"gcc", "", "$ORIGIN/../lib/libplugin.so"},
		"no DT_INIT":       {"gcc", "-nostartfiles", "libplugin.so"},
		"lld, fixed":       {"clang -fuse-ld=lld -no-pie", "", "libplugin.so"},
		"mold":             {"gcc -fuse-ld=mold", "", "libplugin.so"},
		"mold, $ORIGIN":    {"gcc -fuse-ld=mold", "", "$ORIGIN/../lib/libplugin.so"},
		"musl":             {"musl-gcc", "", "libplugin.so"},
	} {
		parallel(t, name, func(t *testing.T) {
			root := t.TempDir()
			lib := filepath.Join(root, "lib")
			link := func(source, out, flags string) string {
				out = filepath.Join(root, out)
				check(t, os.MkdirAll(filepath.Dir(out), 0o755))
				words := strings.Fields(c.compiler + " -O2 -fPIC -Wl,-rpath,$ORIGIN/../lib " + flags)
				testprog.Compile(t, words[0], "testdata/libs/"+source, out, append(words[1:], "-L"+lib, "-Xlinker", "-rpath-link", "-Xlinker", lib)...)
				return out
			}
			inner := link("inner.c", "lib/libinner.so", "-shared "+c.libFlags)
			outer := link("outer.c", "lib/libouter.so", "-shared -linner "+c.libFlags)
			plugIn := link("plugin.c", "lib/libplugin.so", "-shared "+c.libFlags)
			host := link("host.c", "bin/host", `-louter -DPLUGIN="`+strings.Replace(c.plugIn, "LIB", lib, 1)+`"`)
			wantFaithful(t, strip, host, outer, inner, plugIn)
		})
	}
}

// The library is linked by its path and has symbol versions, and it asks where it lies.
func TestLibraryKnowsItsPlace(t *testing.T) {
	versions := testprog.Source(t, "versions", "V1 { global: covered_place; };")
	lib := compile(t, "libs/place.c", "gcc -O2 -fPIC -shared -Wl,--version-script="+versions)
	rewritten(t, command(testprog.C(t, "int covered_place(void); int main(void) { return covered_place(); }", lib))).wantSame(t, finished)
}

// The library asks in every other way too, from a path far longer than its copy's, and with its code moved or not.
func TestLibraryFindsItsHome(t *testing.T) {
	home := filepath.Join(t.TempDir(), strings.Repeat("long/", 40))
	check(t, os.MkdirAll(home, 0o755))
	lib := filepath.Join(home, "libhome.so")
	testprog.Compile(t, "clang", "testdata/libs/home.c", lib, "-O2", "-fPIC", "-shared")
	p := command(testprog.C(t, "int covered_home(int); int main(int argc) { return covered_home(argc); }", lib))
	s := rewritten(t, p)
	s.wantSame(t, finished)
	_, err := rewrite.Program(p.Path, rewrite.Options{Dir: s.config.TargetDir, Libs: []string{lib}, Skip: []string{"by_name"}})
	check(t, err)
	s.wantSame(t, finished)
}

func TestSkippedCalleeGetsItsReturnAddress(t *testing.T) {
	p := command(compile(t, "asm/inline_argument.S", "gcc", "testdata/asm/driver.c"))
	s := rewritten(t, p)
	_, err := rewrite.Program(p.Path, rewrite.Options{Dir: s.config.TargetDir, Skip: []string{"add_inline"}})
	check(t, err)
	s.wantSame(t, finished)
}

func TestExceptionsAcrossLibraries(t *testing.T) {
	for _, compiler := range []string{"g++", "clang++"} {
		parallel(t, compiler, func(t *testing.T) {
			// Without a soname, the program names the library by its whole path.
			lib := compile(t, "libs/thrower.cc", compiler+" -O2 -fPIC -shared")
			wantFaithful(t, strip, compile(t, "libs/catcher.cc", compiler+" -O2", lib), lib)
		})
	}
}

func TestSameBytesEveryTime(t *testing.T) {
	p := command(compile(t, "exceptions.cc", "g++ -O2 -static-libstdc++"))
	build := func(threads int) (files [][]byte) {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(threads))
		m := rewritten(t, p).manifest
		for _, build := range m.Builds() {
			data, err := os.ReadFile(m.File(build, 0))
			check(t, err)
			files = append(files, data)
		}
		return files
	}
	first, second := build(1), build(8)
	for i := range first {
		if !bytes.Equal(first[i], second[i]) {
			t.Errorf("the %v build differs", abi.Build(i))
		}
	}
}
