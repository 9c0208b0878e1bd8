package uses

import (
	"math"
	"strings"
)

// libc has the functions of the C and C++ runtimes whose arguments tell most, by signature. That is a letter for the
// result, a colon, and one for each argument. "..." stands for more, and "=" marks a comparison.
var libc = map[string]string{
	"n:s":      "strlen atoi atol atoll atof puts",
	"a:s":      "getenv",
	"n:ss=":    "strcmp strcasecmp strcoll",
	"n:ssn=":   "strncmp strncasecmp",
	"n:ss":     "strspn strcspn",
	"a:ss":     "strstr strcasestr strpbrk",
	"a:sn":     "strchr strrchr",
	"n:son":    "strtol strtoul strtoll strtoull strtoimax strtoumax",
	"n:so":     "strtod strtof",
	"n:ss...":  "sscanf",
	"t:s":      "strdup",
	"t:rl":     "strndup",
	"n:rl":     "strnlen",
	"a:ws":     "strcpy strcat stpcpy",
	"a:wsl":    "strncpy strncat strlcpy",
	"a:wrl":    "memcpy memmove mempcpy",
	"a:wnl":    "memset",
	"n:rrl=":   "memcmp bcmp",
	"a:rnl":    "memchr memrchr",
	"n:wls...": "snprintf vsnprintf",
	"n:ws...":  "sprintf vsprintf",
	"n:s...":   "printf",
	"m:n":      "malloc _Znwm _Znam _Znwj _Znaj",
	"m:nn":     "calloc aligned_alloc memalign",
	"m:xn":     "realloc",
	"m:xnn":    "reallocarray",
	"v:x":      "free _ZdlPv _ZdaPv _ZdlPvm _ZdlPvj",
	"a:":       "__errno_location __ctype_b_loc __ctype_tolower_loc __ctype_toupper_loc",
	"n:n":      "tolower toupper",
	"m:ps":     "fopen",
	"m:ds":     "fdopen",
	"n:pn...":  "open",
	"n:pn":     "access __open_2 __open64_2",
	"n:po":     "stat lstat",
	"n:npo":    "__xstat __lxstat",
	"n:p":      "opendir",
	"n:Pn":     "creat mkdir",
	"n:P":      "unlink remove rmdir",
	"n:wnnf":   "fread",
	"n:rnnF":   "fwrite",
	"a:wlf":    "fgets",
	"n:f":      "getc fgetc _IO_getc __uflow ftell ftello feof ferror fileno rewind fclose",
	"n:fnn":    "fseek fseeko",
	"n:nf":     "ungetc",
	"n:nF":     "putc fputc _IO_putc",
	"n:sF":     "fputs",
	"n:F":      "fflush",
	"n:Fs...":  "fprintf vfprintf",
	"n:dwl":    "read pread recv",
	"n:Drl":    "write pwrite send",
	"n:d":      "close dup lseek fcntl",
	"n:do":     "fstat",
	"n:ndo":    "__fxstat",
	"!:":       "abort exit _exit _Exit longjmp _longjmp siglongjmp __assert_fail __assert __stack_chk_fail __stack_chk_fail_local __cxa_throw __cxa_rethrow _Unwind_Resume __cxa_end_cleanup _ZSt9terminatev",

	// With _FORTIFY_SOURCE these have further arguments before the last.
	"n:Fns...":   "__fprintf_chk __vfprintf_chk",
	"n:ns...":    "__printf_chk",
	"n:wlnns...": "__snprintf_chk __vsnprintf_chk",
	"n:wnns...":  "__sprintf_chk __vsprintf_chk",
	"n:wnnnf":    "__fread_chk",
	"a:wnlf":     "__fgets_chk",
}

var letters = map[rune]Facts{
	'n': Counted, 'l': Measures, 's': String | Scanned, 'r': Scanned, 'w': Filled, 'o': Written, 'x': Freed,
	'p': Path | String, 'P': Path | String | Output, 'f': File, 'F': File | Output, 'd': Descriptor, 'D': Descriptor | Output,
	'a': Address, 'm': Fresh, 't': Fresh | String,
}

var imports = func() map[string]*Function {
	all := map[string]*Function{}
	for signature, names := range libc {
		f := &Function{returns: signature[0] != '!', changes: math.MaxUint64, Variadic: strings.HasSuffix(signature, "."), compares: strings.HasSuffix(signature, "=")}
		if signature[0] != 'v' {
			f.Result = &Use{Facts: letters[rune(signature[0])]}
		}
		args := strings.TrimRight(signature[2:], ".=")
		for _, letter := range args {
			u := &Use{Facts: Used | letters[letter]}
			if letter == 'r' || letter == 'w' {
				u.Length = strings.IndexByte(args, 'l') + 1
			}
			f.Args = append(f.Args, u)
		}
		for name := range strings.FieldsSeq(names) {
			all[name] = f
		}
	}
	return all
}()

// known returns the facts of an imported function.
func known(symbol string) *Function {
	plain := strings.TrimSuffix(strings.TrimSuffix(strings.TrimSuffix(symbol, "_chk"), "_unlocked"), "64")
	for _, prefix := range []string{"__isoc99_", "__isoc23_", "__"} {
		plain = strings.TrimPrefix(plain, prefix)
	}
	if strings.HasPrefix(symbol, "_ZSt") && strings.Contains(symbol, "__throw_") {
		plain = "abort"
	}
	for _, name := range []string{symbol, strings.TrimSuffix(symbol, "64"), plain} {
		if f := imports[name]; f != nil {
			return f
		}
	}
	return opaque
}
