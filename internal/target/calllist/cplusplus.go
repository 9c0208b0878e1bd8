package calllist

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Virtual names the method at a slot, from 0, of the table that an object's first word points to. The class is only for the reader.
func Virtual(class string, slot int) string { return fmt.Sprintf("%s::$%d", class, slot) }

var virtualName = regexp.MustCompile(`::\$(\d{1,4})$`)

// Slot is the reverse of Virtual. It also says which argument is the object.
func (s Step) Slot() (slot, object int, isVirtual bool) {
	if !strings.Contains(s.Function, "$") {
		return 0, 0, false
	}
	if s.Cast == Struct {
		object = 1
	}
	m := virtualName.FindStringSubmatch(s.Function)
	if m == nil || object >= len(s.Args) {
		return 0, 0, false
	}
	slot, _ = strconv.Atoi(m[1]) // it is a few digits
	return slot, object, true
}

// TakesOldStrings reports whether a function's std::string is that of GCC 4, which _GLIBCXX_USE_CXX11_ABI=0 still gives.
func (s Step) TakesOldStrings() bool {
	return strings.HasPrefix(s.Function, "_Z") && strings.Contains(s.Function, "Ss") && !strings.Contains(s.Function, "cxx11")
}
