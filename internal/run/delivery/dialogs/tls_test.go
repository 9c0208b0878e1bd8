package dialogs

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/messages"
)

func TestCapturesOfTLS(t *testing.T) {
	const hello = "\x16\x03\x01\x00\x30\x01\x00\x00\x2c\x03\x03random"
	socket, _ := messages.ParseSocket("listen tcp:127.0.0.1:25")
	for _, c := range []struct {
		use         abi.TLSUse
		first, want string
	}{
		{abi.TLSImplicit, hello, "the capture is encrypted with TLS"},
		{abi.TLSExplicit, "STARTTLS\r\n", "left out from where TLS encrypts them: 1.*1 messages"},
		{abi.TLSNever, hello, "2 messages"},
	} {
		path := filepath.Join(t.TempDir(), "capture")
		packets := []packet{{5000, 25, "AP", 1, c.first}, {25, 5000, "AP", 1, "220 go\r\n"}, {5000, 25, "AP", uint32(1 + len(c.first)), hello}}
		if err := os.WriteFile(path, record(false, 1000, packets), 0o644); err != nil {
			t.Fatal(err)
		}
		var got string
		inputs, err := Reader{Socket: socket, Form: messages.Form, TLS: c.use, Notef: func(format string, args ...any) { got = fmt.Sprintf(format, args...) }}.Read(path)
		if err != nil {
			got += err.Error()
		} else {
			got += fmt.Sprint(len(inputs[0].Parts), " messages")
		}
		if !regexp.MustCompile(c.want).MatchString(got) {
			t.Errorf("use %d: got %q, want %q", c.use, got, c.want)
		}
	}
}
