package settings

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	mention   = regexp.MustCompile(`(?:^|[\s\[(|,/'"‘` + "`" + `])(--?[A-Za-z0-9](?:[\w.+-]{0,62}[\w+])?)`)
	negatable = regexp.MustCompile(`--\[no-?\]-?([\w-]+)`)
	// What may follow an option's word: "=N" or "[=N]", "<n>" or "[abc]", and " N" or " <w> <h>".
	afterEquals = regexp.MustCompile(`^\[?=(\S*)`)
	afterWord   = regexp.MustCompile(`^([<\[{]\S*)`)
	afterSpace  = regexp.MustCompile(`^ (<[^>]*>(?: <[^>]*>){1,3}|[^\s-]\S*)(\s\s|\t)?`)

	placeholder = regexp.MustCompile(`<[^>]*>|[A-Z]+|#`)
	valueWord   = regexp.MustCompile(`["'‘` + "`" + `]?\.?\w(?:[\w.:/+-]*\w)?,?`)
)

// maxDescribed is how many words of an option's description are tried as its value.
const maxDescribed = 48

// readHelp finds the options that a text mentions. Where a line starts with some, its other words and
// the lines below it describe them, and any of those words may be a value.
func (gs *guesses) readHelp(text string, sure bool) {
	var described []*guess
	var description string
	endEntry := func() {
		for _, g := range described {
			g.values = appendNew(g.values, likelyValues(description)...)
		}
		described, description = nil, ""
	}
	for line := range strings.Lines(negatable.ReplaceAllString(text, "--$1 --no-$1")) {
		line = strings.TrimSpace(line)
		isEntry := strings.HasPrefix(line, "-")
		if isEntry || line == "" {
			endEntry()
		}
		for _, at := range mention.FindAllStringSubmatchIndex(line, -1) {
			g := gs.add(line[at[2]:at[3]], sure)
			if g.readValue(line[at[3]:]); isEntry {
				described = append(described, g)
			}
		}
		description += " " + mention.ReplaceAllString(line, " ")
	}
	endEntry()
}

// readValue reads the text right after a mention of an option.
func (g *guess) readValue(rest string) {
	var form, spec string
	if m := afterEquals.FindStringSubmatch(rest); m != nil {
		form, spec = "="+valueMark, m[1]
	} else if m := afterWord.FindStringSubmatch(rest); m != nil {
		form, spec = valueMark, m[1]
	} else if m := afterSpace.FindStringSubmatch(rest); m == nil {
		return
	} else if spec = m[1]; m[2] != "" || rest == m[0] || strings.ContainsAny(spec, "<[{]#:|") || spec == strings.ToUpper(spec) {
		form = strings.Repeat(" "+valueMark, 1+strings.Count(spec, "> <"))
	} else {
		return // it is a sentence that goes on
	}
	g.forms = appendNew(g.forms, g.word+form)
	g.values = appendNew(g.values, filled(spec))
	g.values = appendNew(g.values, likelyValues(spec)...)
}

// filled turns a pattern of several placeholders, such as WxH+X+Y, into a value. It is empty for any other text.
func filled(spec string) string {
	count := 0
	value := placeholder.ReplaceAllStringFunc(strings.NewReplacer("[", "", "]", "").Replace(spec), func(string) string {
		count++
		return strconv.Itoa(count)
	})
	if count < 2 || strings.ContainsAny(value, " _|") {
		return ""
	}
	return value
}

// likelyValues lists the words of a text, first those that are quoted, listed or have a digit.
func likelyValues(text string) (values []string) {
	var marked, plain []string
	for _, found := range valueWord.FindAllString(text, -1) {
		if word := strings.Trim(found, "\"'‘`,"); word != found || strings.ContainsAny(word, "0123456789") {
			marked = append(marked, word)
		} else {
			plain = append(plain, word)
		}
	}
	values = appendNew(nil, slices.Concat(marked, plain)...)
	return values[:min(len(values), maxDescribed)]
}
