// Package geomean keeps a running geometric mean, which one outlier cannot move.
package geomean

import "math"

// Mean is small and quick to read, since a schedule holds two for each edge. The zero value is empty.
type Mean struct {
	log, value float32
	n          int32
}

// Add takes one more number. Any below 1 counts as 1.
func (m *Mean) Add(x float64) {
	m.n++
	m.log += (float32(math.Log(max(x, 1))) - m.log) / float32(m.n)
	m.value = float32(math.Exp(float64(m.log)))
}

// Value is the mean, or 1 if there has been no number.
func (m *Mean) Value() float32 { return max(m.value, 1) }

// Count is how many numbers there have been.
func (m *Mean) Count() int { return int(m.n) }
