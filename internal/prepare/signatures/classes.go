package signatures

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/binary/uses"
	"spotfuzz/internal/target/api"
)

// classes is what a library's data says of its C++ classes. Stripping leaves that.
type classes struct {
	image *elfimage.Image
	word  uint64
	slots map[uint64]elfimage.Slot
	// owners has the class of each table of virtual methods, by the address that objects hold, and tables is the reverse.
	owners map[uint64]string
	tables map[string]uint64
}

const pureVirtual = "__cxa_pure_virtual"

var typeName = regexp.MustCompile(`^\*?(N|[1-9])[\w$]+$`)

// readClasses finds the information that dynamic_cast uses, which is a table, a name and the bases. A class's own table follows a pointer to it.
func (r *reader) readClasses(image *elfimage.Image) {
	c := &classes{image: image, word: uint64(r.Word), slots: image.Slots(), owners: map[uint64]string{}, tables: map[string]uint64{}}
	r.classes, r.Bases = c, map[string]string{}
	named := map[uint64]string{}
	for addr := range c.slots {
		if name := c.nameAt(c.slots[addr+c.word].Target); name != "" {
			named[addr] = name
		}
	}
	for _, addr := range slices.Sorted(maps.Keys(c.slots)) {
		if class := named[c.slots[addr].Target]; class != "" && c.isZero(addr-c.word) && len(c.methods(addr+c.word)) > 0 && c.tables[class] == 0 {
			c.owners[addr+c.word], c.tables[class] = class, addr+c.word
		}
		if base := named[c.firstBase(addr)]; base != "" && named[addr] != "" {
			r.Bases[named[addr]] = base
		}
	}
	for _, s := range image.Symbols() { // a library that is built without that information may still export the tables
		if table := s.Addr + 2*c.word; strings.HasPrefix(s.Name, "_ZTV") && c.isZero(table-c.word) {
			class := strings.TrimPrefix(demangle.Filter(s.Name), "vtable for ")
			c.owners[table], c.tables[class] = class, table
		}
	}
}

// nameAt returns the class whose mangled name is at an address, or "".
func (c *classes) nameAt(addr uint64) string {
	if addr == 0 {
		return ""
	}
	if text, _, _ := bytes.Cut(c.image.At(addr), []byte{0}); typeName.Match(text) {
		if name, ok := strings.CutPrefix(demangle.Filter("_ZTI"+strings.TrimPrefix(string(text), "*")), "typeinfo for "); ok {
			return strings.ReplaceAll(name, "(anonymous namespace)::", "")
		}
	}
	return ""
}

// firstBase returns the address of the information on the base with which an object starts.
func (c *classes) firstBase(info uint64) uint64 {
	if only, ok := c.slots[info+2*c.word]; ok {
		return only.Target
	}
	const counts, publicAtStart = 8, 2 // several bases follow two numbers, each with its offset and flags
	if first := info + 2*c.word + counts; c.image.Word(first+c.word) == publicAtStart {
		return c.slots[first].Target
	}
	return 0
}

func (c *classes) isZero(addr uint64) bool {
	_, isFilled := c.slots[addr]
	return !isFilled && c.image.Word(addr) == 0
}

// methods lists a table. It has 0 for one that is pure, or another library's.
func (c *classes) methods(table uint64) (all []uint64) {
	if table == 0 {
		return nil
	}
	const unused = 2 // the destructors of an abstract class
	text := c.image.Text()
	for at, zeros := table, 0; zeros <= unused; at += c.word {
		s := c.slots[at]
		isCode := s.Target != 0 && slices.ContainsFunc(text, func(r elfimage.Range) bool { return r.Has(s.Target) })
		switch {
		case isCode, s.Symbol == pureVirtual, strings.HasPrefix(s.Symbol, "_ZN"):
			if zeros > 0 && (zeros != unused || !slices.Contains(all, 0) && len(all) > 0) { // those start the next table
				return all
			}
			all, zeros = append(append(all, make([]uint64, zeros)...), s.Target), 0
		case c.isZero(at):
			zeros++
		default:
			return all
		}
	}
	return all
}

func (c *classes) isAbstract(class string) bool {
	for slot := range c.methods(c.tables[class]) {
		if c.slots[c.tables[class]+uint64(slot)*c.word].Symbol == pureVirtual {
			return true
		}
	}
	return false
}

// owner returns the class of a table, or "" for any other address. One that has no name is named for its table.
func (c *classes) owner(table uint64) string {
	if c.owners[table] == "" && c.isZero(table-c.word) && c.isZero(table-2*c.word) && c.slots[table].Target != 0 && len(c.methods(table)) > 1 {
		class := fmt.Sprintf("Class_%x", table)
		c.owners[table], c.tables[class] = class, table
	}
	return c.owners[table]
}

// classOf goes by what is done with a pointer. It prefers a derived class to its base, but takes the base of two that are unlike.
func (r *reader) classOf(u *uses.Use) (best string) {
	if u == nil {
		return ""
	}
	isCommon := false
	for _, clue := range u.Clues {
		switch class := r.classShownBy(clue); {
		case class == "" || clue.Offset != 0 || r.IsA(best, class):
		case best == "" || r.IsA(class, best) && !isCommon:
			best = class
		default:
			if i := slices.IndexFunc(r.Lineage(best), func(base string) bool { return r.IsA(class, base) }); i >= 0 {
				best, isCommon = r.Lineage(best)[i], true
			}
		}
	}
	return best
}

func (r *reader) classShownBy(clue uses.Clue) string {
	if clue.IsTable {
		return r.classes.owner(clue.Addr)
	}
	if f := r.byAddress[clue.Addr]; f != nil {
		if i := slices.IndexFunc(f.Params, func(p api.Param) bool { return p.IsThis && p.Position == clue.Position }); i >= 0 {
			return f.Class
		}
	}
	return ""
}

// nameResults gives each new object its class, unless a declaration has.
func (r *reader) nameResults() {
	for _, f := range r.Functions {
		facts, scope := r.facts[f.Symbol], strings.TrimSuffix(f.Name[:max(strings.LastIndex(f.Name, "::"), 0)], "Factory")
		isFactory := f.Class == "" && r.isClass[scope] && (f.Role == api.Creates || f.Role == api.Parses)
		name := func(t *api.Type, u *uses.Use) {
			class := r.classOf(u)
			if isFactory && (class == "" || r.IsA(class, scope)) { // it may make other derived classes than were seen
				class = scope
			}
			if class != "" && t.Name == "" && (t.Kind == api.Unknown || t.Kind.IsObject()) {
				t.Kind, t.Name = max(t.Kind, api.Handle), class
			}
		}
		if f.Fresh || isFactory && f.Result.Kind == api.Handle {
			name(&f.Result, facts.Result)
		}
		for i := range f.Params {
			p := &f.Params[i]
			u := r.useAt(facts, *p)
			first := u.Fields[0]
			isAbstract := isFactory && r.classes.isAbstract(scope)
			if p.IsResult && p.To == nil && p.Type.Name == "" && r.classOf(u) == "" && (r.classOf(first) != "" || isAbstract) { // a smart pointer
				p.To = &api.Type{}
			}
			if p.To != nil && (p.IsResult || first != nil && first.Has(uses.Fresh)) {
				name(p.To, first)
			} else if p.IsResult && p.To == nil {
				name(&p.Type, u)
			}
		}
	}
}
