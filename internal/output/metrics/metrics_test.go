package metrics

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"spotfuzz/internal/campaign/stats"
)

func TestScrape(t *testing.T) {
	for _, address := range []string{"0", ":0"} {
		listener, err := Listen(address)
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		if !strings.HasPrefix(listener.Addr().String(), "127.0.0.1:") {
			t.Fatalf("%q listens on %s", address, listener.Addr())
		}
		if _, err := Listen(listener.Addr().String()); err == nil || !strings.Contains(err.Error(), "a free PORT") {
			t.Errorf("a port in use gave %v", err)
		}
		go Serve(listener, func() stats.Status {
			return stats.Status{Target: "a\"\n\xff", Execs: 42, Stages: []stats.StageStatus{{Name: "havoc", Finds: 3}, {Name: "trim"}}}
		})
		response, err := http.Get("http://" + listener.Addr().String() + "/metrics")
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		for _, want := range []string{
			"# TYPE spotfuzz_execs_total counter\nspotfuzz_execs_total 42\n", "# TYPE spotfuzz_edges gauge\n",
			`spotfuzz_stage_finds_total{stage="havoc"} 3`, `program="a\"\n?"`,
		} {
			if !strings.Contains(string(text), want) {
				t.Errorf("no %q in (%v):\n%s", want, err, text)
			}
		}
	}
}
