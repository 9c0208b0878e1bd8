package uses

// learnFromFields tells of an argument that is only stored by what other functions do with a field at that offset.
func (l *Library) learnFromFields() {
	const telling = Called | File
	const ambiguous = 4 // words: nearly every structure has fields there
	byOffset := map[int64]Facts{}
	for _, f := range l.functions {
		for _, arg := range f.Args {
			for offset, field := range arg.Fields {
				byOffset[offset] |= field.Facts
			}
		}
	}
	for _, f := range l.functions {
		for _, arg := range f.Args {
			if facts := byOffset[arg.keptAt]; arg.keptAt >= ambiguous*int64(l.Word) && !arg.Has(Accessed|Numeric) && !facts.Has(Accessed|Counted|Short) {
				arg.Facts |= facts & telling
			}
		}
	}
}

// learnPairs is for a function that only stores two arguments side by side in its object. They are
// bytes and their length if another exported function reads those two fields of its own object so.
func (l *Library) learnPairs(exports []*Function) {
	word, isPair := int64(l.Word), map[int64]bool{}
	for _, f := range exports {
		for offset, bytes := range f.objectFields() {
			length := f.objectFields()[offset+word]
			if bytes.Has(Got) && bytes.Has(Scanned|ReadByte) && !bytes.Has(Written|Filled|Freed) && length != nil && length.Has(Got) && !length.Has(Accessed|Called) {
				isPair[offset] = true
			}
		}
	}
	for _, f := range exports {
		for offset, field := range f.objectFields() {
			at, next := field.holds, f.objectFields()[offset+word]
			if !isPair[offset] || at <= 1 || next == nil || next.holds != at+1 || at >= len(f.Args) {
				continue
			}
			if bytes, length := f.Args[at-1], f.Args[at]; !bytes.Has(Accessed|Numeric|Called) && !length.Has(Accessed|Called) {
				bytes.Facts, bytes.Length = bytes.Facts|Scanned, at+1
			}
		}
	}
}

// objectFields are those of the first argument.
func (f *Function) objectFields() map[int64]*Use {
	if len(f.Args) == 0 {
		return nil
	}
	return f.Args[0].Fields
}
