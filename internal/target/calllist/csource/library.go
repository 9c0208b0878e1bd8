package csource

import (
	"debug/elf"
	"path/filepath"
	"slices"
	"strings"

	"spotfuzz/internal/binary/elfimage"
)

// Describe reads a library, and the driver that was made for it, which has the symbols of its host.
func Describe(library, driver string) (Library, error) {
	image, err := elfimage.OpenAny(library)
	if err != nil {
		return Library{}, err
	}
	host, err := elfimage.OpenAny(driver)
	if err != nil {
		return Library{}, err
	}
	l, imports := Library{Name: filepath.Base(library)}, image.Imports()
	l.Soname = append(image.Strings(elf.DT_SONAME), l.Name)[0]
	l.IsCPlusPlus = slices.ContainsFunc(imports, func(symbol string) bool { return strings.HasPrefix(symbol, "_Z") || symbol == "__cxa_throw" })
	for _, s := range host.Symbols() {
		switch i := slices.Index(imports, s.Name); {
		case i < 0:
		case s.Type == elf.STT_OBJECT:
			l.HostVariables, imports[i] = append(l.HostVariables, s.Name), ""
		case s.Type == elf.STT_FUNC && !s.Private:
			l.HostFunctions, imports[i] = append(l.HostFunctions, s.Name), ""
		}
	}
	return l, nil
}
