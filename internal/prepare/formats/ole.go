package formats

import "strings"

// leastLarge is the size from which a stream of an OLE file has sectors of its own.
const leastLarge = 4096

// compound is an OLE file of up to three streams. It takes pairs of a name and its
// contents, in the directory's order, which is by the name's length.
func compound(pairs ...string) string {
	const sector, small, free, end = 512, 64, -1, -2
	chain := func(first, count int) string {
		return each(count-1, func(i int) string { return le("4", first+i+1) }) + le("4", end)
	}
	table := func(s string) string { return s + strings.Repeat("\xff", sector-len(s)) }
	entry := func(name string, kind, right, child, start, size int) string {
		return field(wide(le, name), 64) + le("211 444", 2*len(name)+2, kind, 1, free, right, child) + zeros(28) + le("848", windowsStamp*(kind/5), start, size)
	}
	// The sectors are the allocation table, the directory, the small streams' table, the large streams, and the small ones.
	const firstLarge = 3
	entries, largeTable, larges, smallTable, smalls := "", le("444", -3, end, end), "", "", ""
	for i := range len(pairs) / 2 {
		name, data, right := pairs[2*i], pairs[2*i+1], i+2
		if right > len(pairs)/2 {
			right = free
		}
		start := len(smalls) / small
		if len(data) < leastLarge {
			smallTable, smalls = smallTable+chain(start, len(aligned(data, small))/small), smalls+aligned(data, small)
		} else {
			start = firstLarge + len(larges)/sector
			largeTable, larges = largeTable+chain(start, len(aligned(data, sector))/sector), larges+aligned(data, sector)
		}
		entries += entry(name, 2, right, free, start, len(data))
	}
	firstSmall := firstLarge + len(larges)/sector
	return table("\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"+zeros(16)+le("22222 6 4", 0x3e, 3, 0xfffe, 9, 6, 0, 0, 1, 1, 0, leastLarge, 2, 1, end, 0, 0)) +
		table(largeTable+chain(firstSmall, len(aligned(smalls, sector))/sector)) +
		field(entry("Root Entry", 5, free, 1, firstSmall, len(smalls))+entries, sector) + table(smallTable) + larges + aligned(smalls, sector)
}

const summaryName = "\x05SummaryInformation"

func summary() string {
	text := func(s string) string { return aligned(le("44", 30, len(s)+1)+s+"\x00", 4) }
	ids, values := []int{1, 2, 4, 12, 14}, []string{le("44", 2, 1252), text("Ferry"), text("Zoe"), le("48", 64, windowsStamp), le("44", 3, 1)}
	index, body := "", ""
	for i, value := range values {
		index += le("44", ids[i], 8+8*len(ids)+len(body))
		body += value
	}
	return le("224", 0xfffe, 0, 0x20006) + zeros(16) + le("4", 1) + "\xe0\x85\x9f\xf2\xf9\x4f\x68\x10\xab\x91\x08\x00\x2b\x27\xb3\xd9" +
		le("4 44", 48, 8+len(index+body), len(ids)) + index + body
}

// doc is Word 97's, with a piece table and a page each of character and paragraph properties.
func doc() string {
	const words, page = "The ferry\rleaves at\tseven \x13 PAGE \x141\x15 Zoé.\x0cOne\x07Two\x07\x07\r", 512
	const start, characterPage, paragraphPage = 2 * page, 3, 4
	body := wide(le, words)
	count, end := len(body)/2, start+len(body)
	var tables *layout
	tableStream := laidOut(func(l *layout) {
		tables = l
		style := le("2", 0, 0xfff1, 2, 0, 0, 6) + wide(le, "Normal\x00") + le("222", 2, 0, 0)
		l.add("styles", 2, le("2", 18, 1, 10, 1, 0x5b, 15, 0, 0, 0, 0, len(style))+style)
		l.add("sections", 2, le("44 2424", 0, count, 0, -1, 0, -1))
		l.add("characters", 2, le("444", start, end, characterPage))
		l.add("paragraphs", 2, le("444", start, end, paragraphPage))
		l.add("fonts", 2, le("22", 1, 0)+counted(field(le("12", 0x16, 400), 39)+wide(le, "Times\x00")))
		l.add("pieces", 2, le("14 44 242", 2, 16, 0, count, 0, start, 0))
	})
	places := zeros(93 * 8)
	for i, name := range map[int]string{1: "styles", 6: "sections", 12: "characters", 13: "paragraphs", 15: "fonts", 33: "pieces"} {
		places = patch(places, 8*i, le("44", tables.at[name], tables.size[name]))
	}
	header := le("222222 24 11 22 44", 0xa5ec, 0xc1, 0, 0x409, 0, 0x1200, 0xbf, 0, 0, 0, 0, 0, start, end) + field(le("2", 14), 30) +
		field(le("2 4444", 22, 5*page, 0, 0, count), 90) + le("2", 93) + places
	properties := func(index, value string) string {
		return field(field(le("44", start, end)+index, 0x1f0)+value, page-1) + u8(1)
	}
	document := field(header, start) + field(body, page) +
		properties(u8(0xf8), counted(le("21 22", 0x835, 1, 0x4a43, 24))) + properties(u8(0xf8), le("12 21", 3, 0, 0x2403, 1))
	// Word never writes a small stream for the text, and some readers refuse one.
	return compound("1Table", tableStream, "WordDocument", field(document, leastLarge), summaryName, summary())
}

// xls is Excel 97's, with a cell of each kind.
func xls() string {
	record := func(kind int, body string) string { return le("22", kind, len(body)) + body }
	begin := func(kind int) string { return record(0x809, le("2222 44", 0x600, kind, 0xdbb, 0x7cc, 0, 6)) }
	text := func(s string) string { return le("21", len(s), 0) + s }
	style := func(format int) string { return record(0xe0, field(le("222", 0, format, 1), 20)) }
	cell := func(kind, row, column, style int, value string) string {
		return record(kind, le("222", row, column, style)+value)
	}
	formula := func(result, tokens string) string { return result + le("242", 0, 0, len(tokens)) + tokens }
	book := laidOut(func(l *layout) {
		l.add("globals", 1, begin(5)+record(0x42, le("2", 1200))+record(0x3d, le("2", 0, 0, 9000, 9000, 0x38, 0, 0, 1, 600))+record(0x22, le("2", 0))+
			record(0x31, le("22222 4 11", 200, 0, 0x7fff, 400, 0, 0, 5, 0)+"Arial")+record(0x41e, le("2", 164)+text("0.0%"))+style(0)+style(14)+style(164)+
			record(0x293, le("211", 0x8000, 0, 255))+record(0x85, le("4211", l.at["sheet"], 0, 5, 0)+"Times")+
			record(0xfc, le("44", 2, 2)+text(`A "ferry", late`)+le("21", 3, 1)+wide(le, "Zoé"))+record(10, ""))
		l.add("sheet", 1, begin(0x10)+record(0x7d, le("2", 0, 1, 3000, 0, 0, 0))+record(0x200, le("44222", 0, 3, 0, 4, 0))+record(0x208, le("2", 0, 0, 4, 255, 0, 0, 256, 0))+
			cell(0xfd, 0, 0, 0, le("4", 0))+cell(0xfd, 0, 1, 0, le("4", 1))+cell(0x204, 0, 2, 0, text("label"))+cell(0x201, 0, 3, 0, "")+
			cell(0x203, 1, 0, 2, le("8", double(0.25)))+cell(0x27e, 1, 1, 1, le("4", 43832<<2|2))+cell(0xbd, 1, 2, 0, le("4 24 2", 7<<2|2, 0, 950<<2|3, 3))+
			cell(6, 2, 0, 0, formula(le("8", double(2.25)), le("122 12 1", 0x44, 1, 0xc000, 0x1e, 2, 3)))+
			cell(6, 2, 1, 0, formula(le("62", 0, -1), u8(0x17, 2, 0)+"ok"))+record(0x207, text("ok"))+cell(0x205, 2, 2, 0, u8(1, 0))+
			record(0x23e, field(le("2", 0x6b6), 18))+record(0xe5, le("2", 1, 0, 0, 2, 3))+record(10, ""))
	})
	return compound("Workbook", book, summaryName, summary())
}
