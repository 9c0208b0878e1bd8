package signatures

import (
	"regexp"
	"slices"
	"strings"

	"spotfuzz/internal/target/api"
)

// The words that tell of an argument, in its own name or in its function's.
const (
	pathWords     = "file filename filenames fname path pathname filepath"
	fileWords     = "fp io stdio"
	fdWords       = "fd fildes filedes descriptor fileno"
	memoryWords   = "mem memory buffer buf bytes bin binary blob data"
	stringWords   = "string str text cstr"
	callbackWords = "fn func function callback callbacks cb handler handlers hook"
	lengthWords   = "len length size sz n nbytes bytes count cnt num cb buflen bufsize bufsz datalen datasize nbuf avail"
	outputWords   = "write save dump print describe out output export emit encode serialize serialise dst dest"
	contextWords  = "user userdata opaque ctx context cookie client closure arg priv private"
)

// verbs has the words that tell each role.
var verbs = map[api.Role]string{
	api.Destroys:   "free destroy delete close release decref unref dispose cleanup fini deinit dealloc end finish terminate done",
	api.Creates:    "new create alloc init initialize initialise make build open",
	api.Parses:     "parse load loads read decode decompress uncompress inflate unpack deserialize unmarshal from scan import eval evaluate feed process",
	api.Configures: "set enable disable define support register use reset",
	api.Inspects:   "get is has count size length find lookup next first last walk print dump describe to save write serialize type name copy dup clone equal compare",
	api.Edits:      "add append prepend insert remove push pop replace put merge clear detach attach move erase emplace swap adopt",
}

// roleOf goes by the verb that tells most: in archive_read_free, "read" only names a part of the library.
func roleOf(w api.Words) api.Role {
	if w.Have("until") { // what follows is no verb
		return roleOf(w[:slices.Index(w, "until")])
	}
	if w.Have("get is has") {
		return api.Inspects
	}
	if at := slices.IndexFunc(w, func(word string) bool { return api.Words{word}.Have("init new create") }); at >= 0 && w[at+1:].Have(verbs[api.Destroys]) && !w[:at].Have(verbs[api.Destroys]) {
		return api.Creates // the rest is the name of what it makes
	}
	for _, role := range []api.Role{api.Configures, api.Destroys, api.Edits, api.Creates, api.Parses, api.Inspects} {
		if w.Have(verbs[role]) {
			return role
		}
	}
	return api.Other
}

// wordsOf returns those of a function's own name, without its class or a first word that most functions share.
func (r *reader) wordsOf(f *api.Function) api.Words {
	if i := strings.LastIndex(f.Name, "::"); i >= 0 {
		return api.Split(f.Name[i:])
	}
	w := api.Split(f.Name)
	if len(w) > 1 && w[0] == r.prefix {
		w = w[1:]
	}
	if len(w) > 0 && roleOf(w) == api.Other && !w[len(w)-1:].Have(noVerbs) {
		if m := runTogether.FindStringSubmatch(w[len(w)-1]); m != nil {
			w = append(w[:len(w)-1], slices.DeleteFunc(m[1:], func(word string) bool { return word == "" })...)
		}
	}
	return w
}

// runTogether finds the verb in a word such as fdopen or loadfile, unless that is one of the noVerbs.
var runTogether = regexp.MustCompile(`^(\w*?)(open|close|read|parse|load|decode|destroy|free|init|create)(|file|mem|memory|buffer|buf|string|str|data|stream|header)$`)

const noVerbs = "thread spread unread payload unload upload download overload preload sparse deinit uninit"

// findPrefix finds that word, unless it is a verb.
func (r *reader) findPrefix() {
	counts := map[string]int{}
	for _, f := range r.Functions {
		if w := api.Split(f.Name); len(w) > 1 && roleOf(w[:1]) == api.Other {
			if counts[w[0]]++; 2*counts[w[0]] > len(r.Functions) {
				r.prefix = w[0]
			}
		}
	}
}
