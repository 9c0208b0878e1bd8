package number

import (
	"testing"

	"pgregory.net/rapid"
)

func TestKnownForms(t *testing.T) {
	for _, c := range []struct {
		format    Format
		v         uint64
		old, want string
	}{
		{Little, 0x1234, "abc", "\x34\x12\x00"},
		{Big, 0x1234, "abc", "\x00\x12\x34"},
		{Varint, 300, "a", "\xac\x02"},
		{BigVarint, 0x4000, "a", "\x81\x80\x00"},
		{BER, 127, "\x81\xff", "\x7f"},
		{BER, 435, "a", "\x82\x01\xb3"},
		{Decimal, 1234, "99", "1234"},
		{Decimal, 1234, "0000000017", "0000001234"},
	} {
		if got := string(c.format.Append(nil, c.v, []byte(c.old))); got != c.want {
			t.Errorf("%d in format %d is %q, want %q", c.v, c.format, got, c.want)
		}
	}
}

func TestWhatIsWrittenIsRead(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		format, v := Format(rapid.IntRange(0, int(Decimal)).Draw(t, "format")), rapid.Uint64Max(1<<63).Draw(t, "value")
		text := format.Append(nil, v, []byte("12345678"))
		if got, size := format.Read(append(text, "rest"...), 8); got != v || size != len(text) {
			t.Fatalf("%q reads as %d, of %d bytes", text, got, size)
		}
	})
}
