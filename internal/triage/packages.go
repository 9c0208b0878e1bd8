package triage

import (
	"os"
	osexec "os/exec"
	"path/filepath"
	"slices"
	"strings"

	"spotfuzz/internal/base/paths"
)

// owner is the package that a file belongs to.
type owner struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// A database finds the owner of a file, by its path below a root.
type database func(root, path string) *owner

// packageOf is nil for a file that no package owns. One that lies in an unpacked
// root, as firmware does, is looked up in that root's database.
func packageOf(file string) *owner {
	for root := filepath.Dir(file); ; root = filepath.Dir(root) {
		path := "/" + strings.TrimPrefix(strings.TrimPrefix(file, root), "/")
		spellings := []string{path}
		// Where /bin leads to /usr/bin, a package may name either.
		if short, ok := strings.CutPrefix(path, "/usr/"); ok && paths.Same(filepath.Join(root, short), file) {
			spellings = append(spellings, "/"+short)
		}
		for _, find := range []database{listed("var/lib/dpkg"), listed("usr/lib/opkg"), listed("var/lib/opkg"), inAPK, inPacman, inRPM} {
			for _, path := range spellings {
				if found := find(root, path); found != nil {
					return found
				}
			}
		}
		if root == filepath.Dir(root) {
			return nil
		}
	}
}

// databaseText is empty for a file that cannot be read, as for a database that is not there.
func databaseText(path ...string) string {
	data, _ := os.ReadFile(filepath.Join(path...))
	return "\n" + string(data) + "\n"
}

// field returns the rest of the first line of a record that starts with key.
func field(record, key string) string {
	_, rest, _ := strings.Cut("\n"+record, "\n"+key)
	value, _, _ := strings.Cut(rest, "\n")
	return value
}

// listed is for dpkg and opkg, which have a list of files for each package, and one file of records.
func listed(folder string) database {
	return func(root, path string) *owner {
		lists, _ := os.ReadDir(filepath.Join(root, folder, "info")) // likewise
		for _, list := range lists {
			name, isList := strings.CutSuffix(list.Name(), ".list")
			if !isList {
				continue
			}
			// opkg may follow a path with a tab and its mode.
			if files := databaseText(root, folder, "info", list.Name()); !strings.Contains(files, "\n"+path+"\n") && !strings.Contains(files, "\n"+path+"\t") {
				continue
			}
			name, arch, _ := strings.Cut(name, ":")
			for record := range strings.SplitSeq(databaseText(root, folder, "status"), "\n\n") {
				if field(record, "Package: ") == name && (arch == "" || field(record, "Architecture: ") == arch) {
					return &owner{name, field(record, "Version: ")}
				}
			}
		}
		return nil
	}
}

// inAPK reads records in which each folder, after "F:", is followed by its files, after "R:".
func inAPK(root, path string) *owner {
	for record := range strings.SplitSeq(databaseText(root, "lib/apk/db/installed"), "\n\n") {
		for folder := range strings.SplitSeq(record, "\nF:") {
			if lines := strings.Split(folder, "\n"); "/"+lines[0] == filepath.Dir(path) && slices.Contains(lines, "R:"+filepath.Base(path)) {
				return &owner{field(record, "P:"), field(record, "V:")}
			}
		}
	}
	return nil
}

func inPacman(root, path string) *owner {
	dir := filepath.Join(root, "var/lib/pacman/local")
	packages, _ := os.ReadDir(dir) // likewise
	for _, entry := range packages {
		if strings.Contains(databaseText(dir, entry.Name(), "files"), "\n"+path[1:]+"\n") {
			record := databaseText(dir, entry.Name(), "desc")
			return &owner{field(record, "%NAME%\n"), field(record, "%VERSION%\n")}
		}
	}
	return nil
}

// inRPM asks rpm, whose database is not text, and only about this machine.
func inRPM(root, path string) *owner {
	if root != "/" {
		return nil
	}
	out, err := osexec.Command("rpm", "--query", "--file", "--queryformat", `%{NAME} %{EVR}\n`, "--", path).Output()
	if words := strings.Fields(string(out)); err == nil && len(words) >= 2 {
		return &owner{words[0], words[1]}
	}
	return nil
}
