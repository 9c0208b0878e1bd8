package formats

import (
	"fmt"
	"strings"
)

// sqlite has a table with values of each type, an index and a view, in pages of the least size.
func sqlite() string {
	const size, tableLeaf, indexLeaf = 512, 13, 10
	number := func(n int) string { // below 2^14
		if n < 128 {
			return u8(n)
		}
		return u8(0x80|n>>7, n&127)
	}
	record := func(values ...any) string {
		kinds, body := "", ""
		for _, value := range values {
			kind, data := 0, ""
			switch v := value.(type) {
			case int:
				kind, data = 2, be("2", v)
			case float64:
				kind, data = 7, be("8", double(v))
			case []byte:
				kind, data = 12+2*len(v), string(v)
			case string:
				kind, data = 13+2*len(v), v
			}
			kinds, body = kinds+number(kind), body+data
		}
		return u8(1+len(kinds)) + kinds + body
	}
	page := func(before string, kind int, records ...string) string {
		pointers, cells := "", ""
		for i, r := range records {
			row := ""
			if kind == tableLeaf {
				row = number(i + 1)
			}
			cells = number(len(r)) + row + r + cells
			pointers += be("2", size-len(cells))
		}
		return field(before+be("12221", kind, 0, len(records), size-len(cells), 0)+pointers, size-len(cells)) + cells
	}
	header := field("SQLite format 3\x00"+be("2 111111 4", size, 1, 1, 0, 64, 32, 32, 1, 3, 0, 0, 1, 4, 0, 0, 1), 92) + be("44", 1, 3040001)
	return page(header, tableLeaf,
		record("table", "trips", "trips", 2, "CREATE TABLE trips(id INTEGER PRIMARY KEY, pier TEXT NOT NULL, fare REAL DEFAULT 1, data BLOB)"),
		record("index", "by_pier", "trips", 3, "CREATE INDEX by_pier ON trips(pier)"),
		record("view", "fares", "fares", 0, "CREATE VIEW fares AS SELECT pier, sum(fare) FROM trips GROUP BY 1")) +
		page("", tableLeaf, record(nil, "far", 2.5, []byte{1, 2}), record(nil, "near", 300, nil)) + page("", indexLeaf, record("far", 1), record("near", 2))
}

func dbase() string {
	column := func(name, kind string, width, decimals int) string {
		return field(field(name, 11)+kind+le("411", 0, width, decimals), 32)
	}
	columns := column("PIER", "C", 6, 0) + column("SEATS", "N", 4, 0) + column("FARE", "N", 6, 2) + column("DAY", "D", 8, 0) + column("OPEN", "L", 1, 0) + "\r"
	row := func(deleted, pier string, seats int) string {
		return fmt.Sprintf("%s%-6s%4d  2.5020200102T", deleted, pier, seats)
	}
	return field(le("1111 422", 3, 120, 1, 2, 3, 32+len(columns), len(row(" ", "", 0))), 32) + columns + row(" ", "near", 120) + row("*", "old", 0) + row(" ", "far", -1) + "\x1a"
}

// cbor is a map with values of each type, of definite length and not.
func cbor() string {
	text := func(s string) string { return u8(0x60|len(s)) + s }
	return "\xa6" + text("name") + text("Zoé") + text("times") + "\x86\x07\x18\x78\x39\x01\x00" + be("18", 0x1b, 1<<40) + "\xf9\x3e\x00" + be("18", 0xfb, double(2.5)) +
		text("at") + be("114", 0xc1, 0x1a, stamp) + text("data") + "\x5f\x42\x01\x02\x41\x03\xff" +
		text("flags") + "\x9f\xf4\xf5\xf6\xfa\x3f\xc0\x00\x00\xff" + "\x01\xbf" + text("a") + "\x7f" + text("b") + "\xff\xff"
}

func messagePack() string {
	text := func(s string) string { return u8(0xa0|len(s)) + s }
	return "\x85" + text("name") + "\xd9" + counted("Zoé") + text("times") + "\x97\x07\xff\xcc\xf0\xd1\xfe\x00" + be("18", 0xcf, 1<<40) + "\xca\x3f\xc0\x00\x00" + be("18", 0xcb, double(2.5)) +
		text("at") + be("114", 0xd6, -1, stamp) + text("data") + "\xc4\x02\x01\x02" + text("flags") + "\xdc\x00\x04\xc0\xc2\xc3\x81" + text("a") + "\x90"
}

func binaryPlist() string {
	text := func(s string) string { return u8(0x50|len(s)) + s }
	objects := []string{
		u8(0xd3, 1, 2, 3, 4, 5, 6), text("name"), text("values"), text("data"), u8(0x63) + wide(be, "Zoé"), u8(0xa5, 7, 8, 9, 10, 11), u8(0x4f, 0x10, 16) + ramp(16),
		be("12", 0x11, 300), be("18", 0x23, double(2.5)), be("18", 0x33, double(6e8)), u8(9), u8(0xd1, 1, 2),
	}
	const magic = "bplist00"
	offsets := each(len(objects), func(i int) string { return u8(len(magic + strings.Join(objects[:i], ""))) })
	body := magic + strings.Join(objects, "")
	return body + offsets + be("611 888", 0, 1, 1, len(objects), 0, len(body))
}
