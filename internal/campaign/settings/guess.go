package settings

import (
	"bytes"
	"regexp"
	"slices"

	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/campaign/dict"
)

// A guess is a word that may be an option.
type guess struct {
	word string
	// forms are the ways to give it a value that its source shows, as the names of parts.
	forms  []string
	values []string
	// sure is set if its source is one that lists options.
	sure bool
}

// guesses has each word once, in the order in which they were added.
type guesses struct {
	list   []*guess
	byWord map[string]*guess
}

func (gs *guesses) add(word string, sure bool, forms ...string) *guess {
	g := gs.byWord[word]
	if g == nil {
		if g = (&guess{word: word}); gs.byWord == nil {
			gs.byWord = map[string]*guess{}
		}
		gs.list, gs.byWord[word] = append(gs.list, g), g
	}
	g.sure, g.forms = g.sure || sure, appendNew(g.forms, forms...)
	return g
}

func appendNew(list []string, more ...string) []string {
	for _, s := range more {
		if s != "" && !slices.Contains(list, s) {
			list = append(list, s)
		}
	}
	return list
}

// Clues is what is known of a program before it is fuzzed. Workers share it, and do not change it.
type Clues struct {
	// Help is what it prints when asked for help, or given a wrong option.
	Help []string
	// Files are the program and its covered libraries.
	Files []string
}

const (
	letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789?#@"
	// maxPlainWords bounds the runs that go to strings which nothing marks as options, at about a second's worth.
	maxPlainWords = 1024
)

var plainWord = regexp.MustCompile(`^[a-z][a-z0-9-]+$`)

// guessOptions adds the likeliest first.
func (c Clues) guessOptions(gs *guesses) {
	for _, text := range c.Help {
		gs.readHelp(text, true)
	}
	for _, letter := range letters {
		gs.add("-"+string(letter), false)
	}
	for i, path := range c.Files {
		image, err := elfimage.OpenAny(path)
		if err != nil {
			continue // the other sources remain
		}
		if gs.readTables(image); i > 0 {
			continue
		}
		for text := range dict.Strings(image) {
			if bytes.HasPrefix(bytes.TrimLeft(text, " \t"), []byte("-")) {
				gs.readHelp(string(text), false)
			}
		}
	}
	// A table that is built on the stack leaves only its names.
	words := slices.DeleteFunc(dict.Words(c.Files[:min(len(c.Files), 1)]...), func(word []byte) bool { return !plainWord.Match(word) })
	for _, word := range words[:min(len(words), maxPlainWords)] {
		gs.add("--"+string(word), false)
	}
}
