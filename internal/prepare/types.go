package prepare

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/base/usage"
	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/prepare/client"
	"spotfuzz/internal/prepare/signatures"
	"spotfuzz/internal/prepare/sysroot"
	"spotfuzz/internal/run/emulator"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
)

// API describes the functions of the workspace's library. With --client it also returns the calls which that makes on a seed.
func (t *Target) API(seed []byte) (*api.API, calllist.List, error) {
	a, err := t.readTypes()
	if err != nil || t.Client == "" {
		return a, nil, err
	}
	list, err := client.Record(t.Client, t.Program, a, seed)
	if err != nil {
		return nil, nil, fmt.Errorf("--client: %w", err)
	}
	return a, list, nil
}

func (t *Target) readTypes() (*api.API, error) {
	a, notes, err := signatures.Read(signatures.Options{Library: t.Program.Library, Headers: t.Headers})
	for _, note := range notes {
		t.Note("%s", safetext.Terminal(note))
	}
	return a, err
}

// resolveCalls checks the calls that the user has just typed, and replaces them by ones that run with no header.
func (t *Target) resolveCalls(c *Conditions) error {
	p := &t.Program
	switch {
	case p.Library == "" && (len(t.Headers) > 0 || t.Client != ""):
		return usage.Wrap(errors.New("--header and --client are for a shared library, without --function; name one after --"))
	case p.Calls != "" && t.Client != "" && c.Typed("client"):
		return usage.Wrap(errors.New("--call states the calls, so leave out --client"))
	case p.Library == "" || p.Calls == "" || !c.Typed("call"):
		return nil
	}
	a, err := t.readTypes()
	if err != nil {
		return err
	}
	list, err := calllist.Parse(p.Calls)
	if err == nil {
		err = list.Check()
	}
	// If a library is missing, the loader says so.
	if others, known := t.loadedSymbols(); err == nil && known {
		err = signatures.Resolve(list, a, others)
	}
	if err != nil {
		return usage.Errorf("--call: %w", err)
	}
	p.Calls = list.String()
	return nil
}

// loadedSymbols returns those of all libraries that the driver loads.
func (t *Target) loadedSymbols() (_ map[string]bool, known bool) {
	library, libraryErr := elfimage.OpenAny(t.Program.Library)
	driver, driverErr := os.ReadFile(t.Program.Path)
	if libraryErr != nil || driverErr != nil {
		return nil, false
	}
	root, _, err := emulator.LoaderFor(t.Program, library)
	if err != nil {
		return nil, false
	}
	symbols, err := sysroot.Defined(driver, root, filepath.SplitList(launch.Setting(t.Program, "LD_LIBRARY_PATH")))
	return symbols, err == nil
}
