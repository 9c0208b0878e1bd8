package triage

import (
	"cmp"
	"os"
	osexec "os/exec"
	"path/filepath"
	"strings"

	"spotfuzz/internal/base/paths"
)

// owner is the package that a file belongs to.
type owner struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// packages has, for each root folder whose databases have been read, the owner of each path below it.
type packages map[string]owners

type owners map[string]*owner

// ownerOf is nil for a file that no package owns. One that lies in an unpacked
// root, as firmware does, is looked up in that root's database.
func (p packages) ownerOf(file string) *owner {
	for root := filepath.Dir(file); ; root = filepath.Dir(root) {
		if p[root] == nil {
			p[root] = readOwners(root)
		}
		path := "/" + strings.TrimPrefix(strings.TrimPrefix(file, root), "/")
		// Where /bin leads to /usr/bin, a package may name either.
		short := strings.TrimPrefix(path, "/usr")
		if !paths.Same(filepath.Join(root, short), file) {
			short = path
		}
		if found := cmp.Or(p[root][path], p[root][short]); found != nil {
			return found
		}
		if root == filepath.Dir(root) {
			return cmp.Or(inRPM(path), inRPM(short))
		}
	}
}

func readOwners(root string) owners {
	all := owners{}
	for _, folder := range []string{"var/lib/dpkg", "usr/lib/opkg", "var/lib/opkg"} {
		all.readDpkg(filepath.Join(root, folder))
	}
	all.readAPK(filepath.Join(root, "lib/apk/db/installed"))
	all.readPacman(filepath.Join(root, "var/lib/pacman/local"))
	return all
}

// add keeps the first owner of a path.
func (all owners) add(path string, o *owner) { all[path] = cmp.Or(all[path], o) }

// databaseText is empty for a file that cannot be read, as for a database that is not there.
func databaseText(path ...string) string {
	data, _ := os.ReadFile(filepath.Join(path...))
	return string(data)
}

// field returns the rest of the first line of a record that starts with key.
func field(record, key string) string {
	_, rest, _ := strings.Cut("\n"+record, "\n"+key)
	value, _, _ := strings.Cut(rest, "\n")
	return value
}

// readDpkg is for opkg too. Both have one file of records, and a list of files for each package.
func (all owners) readDpkg(folder string) {
	for record := range strings.SplitSeq(databaseText(folder, "status"), "\n\n") {
		o := &owner{field(record, "Package: "), field(record, "Version: ")}
		files := cmp.Or(databaseText(folder, "info", o.Name+":"+field(record, "Architecture: ")+".list"), databaseText(folder, "info", o.Name+".list"))
		for line := range strings.SplitSeq(files, "\n") {
			path, _, _ := strings.Cut(line, "\t") // opkg may add the file's mode
			all.add(path, o)
		}
	}
}

// readAPK reads records in which each folder, after "F:", is followed by its files, after "R:".
func (all owners) readAPK(file string) {
	for record := range strings.SplitSeq(databaseText(file), "\n\n") {
		o, folder := &owner{field(record, "P:"), field(record, "V:")}, ""
		for line := range strings.SplitSeq(record, "\n") {
			if key, value, _ := strings.Cut(line, ":"); key == "F" {
				folder = value
			} else if key == "R" {
				all.add(filepath.Join("/", folder, value), o)
			}
		}
	}
}

func (all owners) readPacman(dir string) {
	entries, _ := os.ReadDir(dir) // it may not be there
	for _, entry := range entries {
		record := databaseText(dir, entry.Name(), "desc")
		o := &owner{field(record, "%NAME%\n"), field(record, "%VERSION%\n")}
		for line := range strings.SplitSeq(databaseText(dir, entry.Name(), "files"), "\n") {
			all.add("/"+line, o)
		}
	}
}

// inRPM asks rpm, whose database is not text, and only about this machine.
func inRPM(path string) *owner {
	out, err := osexec.Command("rpm", "--query", "--file", "--queryformat", `%{NAME} %{EVR}\n`, "--", path).Output()
	if words := strings.Fields(string(out)); err == nil && len(words) >= 2 {
		return &owner{words[0], words[1]}
	}
	return nil
}
