package prepare

import "testing"

func TestMemoryLimitTakesUnits(t *testing.T) {
	for text, want := range map[string]int{"": 0, "none": 0, "500": 500, "500M": 500, "1G": 1024, "2g": 2048, "1GiB": 1024, "512MB": 512, "20480k": 20, "1k": 1, "1T": 1 << 20} {
		if got, err := megabytes(text); got != want || err != nil {
			t.Errorf("%q: %d, %v; want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"-1", "M", "1.5G", "1X", "99999999T"} {
		if got, err := megabytes(text); err == nil {
			t.Errorf("%q is taken for %d", text, got)
		}
	}
}
