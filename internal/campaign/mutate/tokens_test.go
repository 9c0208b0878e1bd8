package mutate

import (
	"strconv"
	"testing"
)

func TestAWordIsOftenReplacedByOneThatLiesNearIt(t *testing.T) {
	var words [][]byte
	for i := range 4000 {
		words = append(words, []byte("w"+strconv.Itoa(i)))
	}
	m, near := New(1, nil), 0
	m.Guess(words)
	m.Relate(words)
	for range 1000 {
		if i, _ := strconv.Atoi(string(m.TokenFor([]byte("w3990"))[1:])); i > 3960 {
			near++
		}
	}
	if near < 300 || near > 800 {
		t.Errorf("%d of 1000 were near", near)
	}
}
