package page

import (
	"fmt"
	"html/template"
	"image/color"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// A chart's size, which the page scales to its column.
const width, height = 400, 220

// A series' points are thinned to one in each cell of a grid this fine, which
// is as much as the eye can tell apart. It bounds the size of a page.
const lineCells, dotCells = 800, 160

var palette = []color.NRGBA{
	{0xd9, 0x48, 0x0f, 0xff}, {0x1c, 0x6f, 0xb8, 0xff}, {0x2b, 0x8a, 0x5e, 0xff}, {0x86, 0x4c, 0xb8, 0xff},
	{0xb8, 0x8a, 0x00, 0xff}, {0x6b, 0x75, 0x86, 0xff}, {0xc2, 0x25, 0x78, 0xff}, {0x0c, 0x98, 0xa8, 0xff},
}

func seriesColor(n int, alpha uint8) color.NRGBA {
	c := palette[n%len(palette)]
	c.A = alpha
	return c
}

func cssColor(n int) template.CSS {
	c := seriesColor(n, 0xff)
	return template.CSS(fmt.Sprintf("#%02x%02x%02x", c.R, c.G, c.B))
}

// Point is a place on a chart.
type Point = plotter.XY

// Series is one color's worth of a chart.
type Series struct {
	Color  int
	Points []Point
	// Dots draws the points alone, with no line through them.
	Dots bool
	// Low and High, if set, bound a shaded band.
	Low, High []Point
}

// Chart is a plot whose axes start at zero.
type Chart struct {
	XLabel, YLabel string
	Series         []Series
	// Rows, if set, names the Y values 0, 1, 2 and so on.
	Rows []string
}

// OverTime returns a chart of series whose X values are seconds, in a unit that
// suits their span.
func OverTime(yLabel string, series ...Series) Chart {
	var lists [][]Point
	for _, s := range series {
		lists = append(lists, s.Points, s.Low, s.High)
	}
	_, span, _, _ := plotter.XYRange(plotter.XYs(slices.Concat(lists...)))
	unit, seconds := "seconds", 1.0
	if span > 3*3600 {
		unit, seconds = "hours", 3600
	} else if span > 5*60 {
		unit, seconds = "minutes", 60
	}
	for _, list := range lists {
		for i := range list {
			list[i].X /= seconds
		}
	}
	return Chart{XLabel: unit, YLabel: yLabel, Series: series}
}

// SVG draws the chart.
func (c Chart) SVG() (template.HTML, error) {
	p := plot.New()
	styleAxis(&p.X, c.XLabel)
	styleAxis(&p.Y, c.YLabel)
	p.Y.Tick.Label.XAlign = -1.12 // room for a browser that has only a wider font
	p.Y.Label.Padding = 10
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = color.Gray{0xea}, color.Gray{0xea}
	p.Add(grid)
	for _, s := range c.Series {
		if err := s.addTo(p); err != nil {
			return "", err
		}
	}
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Min = 0
		if axis.Max <= 0 {
			axis.Max = 1
		}
		axis.Max *= 1.03
	}
	if c.Rows != nil {
		p.NominalY(c.Rows...)
		p.Y.Min, p.Y.Max, p.Y.Padding = -0.5, float64(len(c.Rows))-0.5, 4
		p.Y.Scale = plot.InvertedScale{Normalizer: p.Y.Scale}
	}
	canvas := vgsvg.New(width, height)
	p.Draw(draw.Crop(draw.New(canvas), 10, -8, 2, -6))
	var out strings.Builder
	if _, err := canvas.WriteTo(&out); err != nil {
		return "", err
	}
	// The library escapes all text. HTML has no use for its XML prologue.
	_, element, _ := strings.Cut(out.String(), "<svg")
	return template.HTML("<svg" + element), nil
}

func styleAxis(a *plot.Axis, label string) {
	sans := font.Font{Typeface: "Liberation", Variant: "Sans", Size: 9}
	soft := color.NRGBA{0x5d, 0x67, 0x78, 0xff}
	a.Label.Text, a.Label.Padding = label, 5
	a.Label.TextStyle.Font, a.Tick.Label.Font = sans, sans
	a.Label.TextStyle.Color, a.Tick.Label.Color = soft, soft
	a.Color, a.Tick.Color, a.Tick.Length, a.Padding = color.Gray{0xb8}, color.Gray{0xb8}, 3, 0
	a.Tick.Marker = plot.TickerFunc(roundTicks)
}

// roundTicks marks about five multiples of 1, 2 or 5 times a power of ten.
func roundTicks(low, high float64) (ticks []plot.Tick) {
	rough := (high - low) / 7
	step := math.Pow(10, math.Floor(math.Log10(rough)))
	for _, factor := range []float64{2, 2.5, 2} {
		if step < rough {
			step *= factor
		}
	}
	for i := math.Ceil(low / step); i*step <= high; i++ {
		ticks = append(ticks, plot.Tick{Value: i * step, Label: humanize.Commaf(math.Round(i*step*1e6) / 1e6)})
	}
	return ticks
}

func (s Series) addTo(p *plot.Plot) error {
	if len(s.Low) > 0 {
		outline := slices.Clone(s.High)
		slices.Reverse(outline)
		band, err := plotter.NewPolygon(plotter.XYs(append(outline, s.Low...)))
		if err != nil {
			return err
		}
		band.Color, band.Width = seriesColor(s.Color, 0x28), 0
		p.Add(band)
	}
	if s.Dots || len(s.Points) < 2 {
		dots, err := plotter.NewScatter(thin(s.Points, dotCells))
		if err != nil {
			return err
		}
		dots.GlyphStyle = draw.GlyphStyle{Color: seriesColor(s.Color, 0xb0), Radius: 3.5, Shape: draw.CircleGlyph{}}
		if len(s.Points) > 50 {
			dots.Color, dots.Radius = seriesColor(s.Color, 0x80), 1.5
		}
		p.Add(dots)
		return nil
	}
	line, err := plotter.NewLine(thin(s.Points, lineCells))
	if err != nil {
		return err
	}
	line.Color, line.Width = seriesColor(s.Color, 0xff), 1.6
	p.Add(line)
	return nil
}

// thin keeps the first point in each cell of a grid over the points.
func thin(points plotter.XYs, cells float64) (kept plotter.XYs) {
	left, right, bottom, top := plotter.XYRange(points)
	cell := func(v, low, high float64) int {
		return int(cells * (v - low) / max(high-low, math.SmallestNonzeroFloat64))
	}
	taken := map[[2]int]bool{}
	for _, p := range points {
		if at := [2]int{cell(p.X, left, right), cell(p.Y, bottom, top)}; !taken[at] {
			taken[at] = true
			kept = append(kept, p)
		}
	}
	return kept
}
