package report

import (
	"math"
	"strconv"
)

// The frame of a plot, within an SVG viewBox of 880 by 220.
const (
	left, right = 80.0, 835.0
	top, bottom = 10.0, 195.0
	xTicks      = 4
	mostYTicks  = 5
	epsilon     = 1e-6
)

// plot is a chart of step lines that share their axes.
type plot struct {
	title   string
	x       func(fraction float64) string // labels the horizontal axis
	seconds bool                          // the values are durations
	lines   []line
	highest float64
}

type line struct {
	name, class string
	values      []float64 // NaN leaves a gap
}

func (g *plot) add(name, class string, values []float64) {
	g.lines = append(g.lines, line{name, class, values})
	for _, value := range values {
		if value > g.highest {
			g.highest = value
		}
	}
}

// scale returns the unit of the vertical axis, and a round step in that unit.
func (g *plot) scale() (unit float64, suffix string, step float64) {
	unit = 1
	switch {
	case !g.seconds:
	case g.highest > 3*86400:
		unit, suffix = 86400, " d"
	case g.highest > 3*3600:
		unit, suffix = 3600, " h"
	case g.highest > 3*60:
		unit, suffix = 60, " min"
	default:
		suffix = " s"
	}
	least := max(g.highest/unit, 1)/mostYTicks - epsilon
	power := math.Pow(10, math.Floor(math.Log10(least)))
	for _, times := range [...]float64{10, 5, 2} {
		if times*power >= least {
			step = times * power
		}
	}
	return unit, suffix, step
}

func (g *plot) draw(p *page) {
	p.writef("<h2>%s</h2>\n<p>", g.title)
	for _, line := range g.lines {
		p.writef(`<span class="key %s">%s</span> `, line.class, line.name)
	}
	p.writef("</p><div><svg viewBox=\"0 0 880 220\" role=\"img\" aria-label=\"%s\">\n", g.title)
	unit, suffix, step := g.scale()
	ticks := max(math.Ceil(g.highest/unit/step-epsilon), 1)
	y := func(value float64) float64 { return bottom - (bottom-top)*value/(unit*step*ticks) }
	for tick := 0.0; tick <= ticks; tick++ {
		at := y(tick * step * unit)
		p.writef(`<path class="grid" d="M%g %.1fH%g"/><text x="%g" y="%.1f" text-anchor="end">%s</text>`,
			left, at, right, left-8, at+4, strconv.FormatFloat(tick*step, 'f', -1, 32)+suffix)
	}
	for tick := range xTicks + 1 {
		fraction := float64(tick) / xTicks
		p.writef(`<text x="%.1f" y="%g" text-anchor="middle">%s</text>`, left+fraction*(right-left), bottom+18, g.x(fraction))
	}
	const width = (right - left) / bins
	for _, line := range g.lines {
		p.writef("\n<path class=\"line %s\" d=\"", line.class)
		for bin, value := range line.values {
			x := left + float64(bin)*width
			switch {
			case math.IsNaN(value):
			case bin == 0 || math.IsNaN(line.values[bin-1]):
				p.writef("M%.1f %.1fH%.1f", x, y(value), x+width)
			default:
				p.writef("V%.1fH%.1f", y(value), x+width)
			}
		}
		p.WriteString(`"/>`)
	}
	p.WriteString("</svg></div>\n")
}
