// Package requests mutates the HTTP request of a CGI program by its fields: those of the query, the cookies
// and a form, its headers, its path and its method. Havoc seldom adds a whole one, or escapes a byte.
package requests

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"spotfuzz/internal/campaign/mutate"
	"spotfuzz/internal/target/cgi"
)

var (
	methods = []string{"GET", "POST", "POST", "HEAD", "PUT", "DELETE", "OPTIONS"}
	types   = []string{cgi.FormType, cgi.FormType + "; charset=utf-8", "application/json", "text/xml", "text/plain", "application/octet-stream"}
	// A program may ask for these without naming their variables whole.
	usualHeaders = []cgi.Header{
		{Name: "Cookie", Value: "key=value"}, {Name: "Authorization", Value: "Basic dXNlcjpwYXNz"}, {Name: "Referer", Value: "http://localhost/start"},
		{Name: "User-Agent", Value: "agent/1.0"}, {Name: "Accept-Language", Value: "de;q=0.8"}, {Name: "Range", Value: "bytes=0-99"},
		{Name: "X-Forwarded-For", Value: "192.0.2.1"}, {Name: "Host", Value: "localhost:80"},
	}
	oddValues = []string{"", "0", "1", "-1", "65536", "2147483648", "4294967295", "%", "%0", "%00", "%25s%25n", "../..", "%22", "%0D%0A"}
)

// Mutator is for one goroutine.
type Mutator struct {
	rng   *rand.Rand
	bytes *mutate.Mutator
	// asked has the headers that the program names.
	asked []string
	seed  cgi.Request
}

// New returns a mutator that takes its words, and changes within a value, from bytes. Words are the program's strings.
func New(rng *rand.Rand, bytes *mutate.Mutator, words [][]byte) *Mutator {
	return &Mutator{rng: rng, bytes: bytes, asked: cgi.HeadersIn(words)}
}

func pick[T any](m *Mutator, from []T) T { return from[m.rng.IntN(len(from))] }

// Begin comes before the mutants of a request.
func (m *Mutator) Begin(seed []byte) bool {
	m.seed = cgi.Parse(seed)
	return true
}

// Mutate writes a well-formed request over dst.
func (m *Mutator) Mutate(dst, _ []byte) (mutant []byte, stacked int) {
	r := m.seed
	r.Headers, stacked = slices.Clone(r.Headers), 1+m.rng.IntN(1+m.rng.IntN(3))
	for range stacked {
		pick(m, changes)(m, &r)
	}
	return r.Append(dst[:0]), stacked
}

var changes = []func(*Mutator, *cgi.Request){
	(*Mutator).query, (*Mutator).query, (*Mutator).body, (*Mutator).body, (*Mutator).cookie, (*Mutator).header, (*Mutator).rest,
}

func (m *Mutator) query(r *cgi.Request) { r.Query = m.fields(r.Query, "&") }

func (m *Mutator) cookie(r *cgi.Request) {
	cookies, _ := r.Header("Cookie")
	r.Set("Cookie", m.fields(cookies, "; "))
}

func (m *Mutator) body(r *cgi.Request) {
	kind, _ := r.Header("Content-Type")
	switch _, boundary, isMultipart := strings.Cut(kind, "boundary="); {
	case r.Body == nil:
		r.Method, r.Body = "POST", []byte(m.fields("", "&"))
		r.Set("Content-Type", cgi.FormType)
	case isMultipart:
		file := pick(m, []string{"", `; filename="` + m.value("name.bin") + `"`})
		r.Body = fmt.Appendf(nil, "--%s\r\nContent-Disposition: form-data; name=\"%s\"%s\r\n\r\n%s\r\n%s", boundary, m.word(), file, m.value(m.word()), r.Body)
	default:
		r.Body = []byte(m.fields(string(r.Body), "&"))
	}
}

func (m *Mutator) header(r *cgi.Request) {
	h := pick(m, usualHeaders)
	if len(m.asked) > 0 && m.rng.IntN(4) > 0 {
		h = cgi.Header{Name: pick(m, m.asked), Value: m.word()}
	}
	if old, has := r.Header(h.Name); has {
		h.Value = m.value(old)
	}
	r.Set(h.Name, h.Value)
}

func (m *Mutator) rest(r *cgi.Request) {
	switch m.rng.IntN(5) {
	case 0:
		r.Method = pick(m, methods)
	case 1:
		r.Set("Content-Type", pick(m, types))
	case 2:
		r.Path += "/" + m.value(m.word())
	case 3:
		r.Body = nil
	case 4:
		if len(r.Headers) > 0 {
			r.Remove(pick(m, r.Headers).Name)
		}
	}
}

// fields changes one of a list of NAME=VALUE.
func (m *Mutator) fields(text, between string) string {
	all := strings.Split(text, between)
	if m.rng.IntN(4) == 0 {
		return strings.TrimPrefix(strings.Join(m.withManyNames(all), between), between)
	} else if text == "" {
		return m.word() + "=" + m.word()
	}
	at := m.rng.IntN(len(all))
	name, value, _ := strings.Cut(all[at], "=")
	switch m.rng.IntN(8) {
	case 0, 1:
		all = slices.Insert(all, m.rng.IntN(len(all)+1), m.word()+"="+m.word())
	case 2:
		all[at] = m.word() + "=" + value
	case 3:
		all = slices.Replace(all, at, at+1, pick(m, [][]string{nil, {name}, slices.Repeat(all[at:at+1], 2<<m.rng.IntN(7))})...)
	default:
		all[at] = name + "=" + m.value(value)
	}
	return strings.Join(all, between)
}

// withManyNames gives one value to many new fields. A program that looks all fields up with one function takes no
// new edge for a right name alone, so name and value must be guessed together. Trimming drops the others.
func (m *Mutator) withManyNames(all []string) []string {
	const names = 48
	value := m.word()
	for range names {
		name := m.word() + "="
		if !slices.ContainsFunc(all, func(field string) bool { return strings.HasPrefix(field, name) }) {
			all = append(all, name+value)
		}
	}
	return all
}

// word is mostly one that the program knows. It may have been seen with the "=" that follows it.
func (m *Mutator) word() string {
	if token := strings.Trim(string(m.bytes.Token()), "=&"); token != "" && m.rng.IntN(8) > 0 {
		return cgi.Escape(token, cgi.Reserved)
	}
	return fmt.Sprintf("w%x", m.rng.Uint32()>>16)
}

func (m *Mutator) value(old string) string {
	const longest = 12 // doublings, which stay within a line
	switch m.rng.IntN(6) {
	case 0:
		return m.word()
	case 1:
		return pick(m, oddValues)
	case 2, 3:
		size := 2 << m.rng.IntN(longest)
		return old + strings.Repeat(pick(m, []string{"A", "A", "A", "9", "%3C", "%ff"}), size/2+m.rng.IntN(size/2+1))
	}
	plain, _ := cgi.Unescape([]byte(old), true)
	return cgi.Escape(string(m.bytes.Nudge(nil, append(plain, 'x')[:max(len(plain), 1)], nil)), cgi.Reserved)
}
