package cost

import "math"

const (
	// steep is the least exponent of a cost. Sorting has 1.1, and with its cache misses 1.3.
	steep = 1.5
	// explosive is an exponent that no nest of loops has, and that all exponential growth has passed by the time that it can be measured.
	explosive = 6
)

// point is what so many repeats cost.
type point struct {
	n    int
	cost float64
}

// slope is the exponent between two points.
func slope(a, b point) float64 { return math.Log(b.cost/a.cost) / math.Log(float64(b.n)/float64(a.n)) }

// curve has the points that stand out from the noise, in rising order of repeats.
type curve []point

func (c curve) top() point {
	if len(c) == 0 {
		return point{}
	}
	return c[len(c)-1]
}

// foot is the last point that is far enough from the top for their slope to outweigh the noise.
func (c curve) foot() (_ point, found bool) {
	top := c.top()
	for i := len(c) - 2; i >= 0; i-- {
		if 2*c[i].n <= top.n || 3*c[i].cost <= top.cost {
			return c[i], true
		}
	}
	return point{}, false
}

// exponent is that at the top, or 0 if it cannot be told yet.
func (c curve) exponent() float64 {
	foot, found := c.foot()
	if !found {
		return 0
	}
	return slope(foot, c.top())
}

// rate is the logarithm of the factor by which one more repeat raises the cost, at the top.
func (c curve) rate() float64 {
	foot, _ := c.foot()
	return math.Log(c.top().cost/foot.cost) / float64(c.top().n-foot.n)
}

// at extrapolates a steep curve to so many repeats.
func (c curve) at(n int) float64 {
	top := c.top()
	if c.exponent() > explosive {
		return top.cost * math.Exp(c.rate()*float64(n-top.n))
	}
	return top.cost * math.Pow(float64(n)/float64(top.n), c.exponent())
}

// reach is the inverse of at.
func (c curve) reach(cost float64) int {
	top := c.top()
	n := float64(top.n) * math.Pow(cost/top.cost, 1/c.exponent())
	if c.exponent() > explosive {
		n = float64(top.n) + math.Log(cost/top.cost)/c.rate()
	}
	return int(min(max(math.Round(n), 1), math.MaxInt32))
}
