package dialogs

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"spotfuzz/internal/target/messages"
)

func TestCapturesOfRelatedConnections(t *testing.T) {
	for want, packets := range map[string][]packet{
		`[:PASV opened=tcp: :STOR opened=tcp:data opened=tcp close:]`: {
			{4000, 21, "AP", 1, "PASV"}, {21, 4000, "AP", 1, "227 (127,0,0,1,156,64)"}, {4001, 40000, "S", 0, ""}, {4000, 21, "AP", 5, "STOR"},
			{4001, 40000, "AP", 1, "data"}, {4001, 40000, "AF", 5, ""}, {21, 4000, "AP", 23, "226"},
		},
		`[backend=tcp:127.0.0.1:8080 listen: :GET backend=tcp:127.0.0.1:8080:inner]`: {
			{4000, 21, "AP", 1, "GET"}, {4001, 8080, "S", 0, ""}, {4001, 8080, "AP", 1, "GET"}, {8080, 4001, "AP", 1, "inner"}, {21, 4000, "AP", 1, "outer"},
			{4002, 8080, "S", 0, ""}, {8080, 4002, "AP", 1, "unrelated"}, {21, 4000, "AF", 6, ""},
		},
		`[:a :c][:b][:a client=2:b :c]`: {{4000, 21, "AP", 1, "a"}, {4001, 21, "AP", 1, "b"}, {4000, 21, "AP", 2, "c"}},
		`[:HELO user01 ticket=9f3a11c2,after=id=,until=;:USE user01 9f3a11c2]`: {
			{4000, 21, "AP", 1, "HELO user01"}, {21, 4000, "AP", 1, "user01 sid=9f3a11c2;\n"}, {4000, 21, "AP", 12, "USE user01 9f3a11c2"},
		},
	} {
		path := filepath.Join(t.TempDir(), "a.pcap")
		if err := os.WriteFile(path, record(false, 1500, packets), 0o644); err != nil {
			t.Fatal(err)
		}
		socket, _ := messages.ParseSocket("listen tcp:0.0.0.0:21")
		inputs, err := Reader{Socket: socket, Form: messages.Form}.Read(path)
		got := ""
		for _, in := range inputs {
			var parts []string
			for _, part := range in.Parts {
				parts = append(parts, part.Name+":"+string(part.Data))
			}
			got += fmt.Sprint(parts)
		}
		if got != want || err != nil {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
}
