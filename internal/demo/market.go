package demo

import (
	"iter"
	"math"
	"math/rand/v2"
	"time"
)

type city struct {
	name  string
	share float64
	zone  float64 // hours ahead of UTC
}

var cities = []city{
	{"Chicago", 30, -6}, {"Osaka", 22, 9}, {"Lyon", 17, 1}, {"Pune", 13, 5.5}, {"Lagos", 10, 1}, {"Lima", 8, -5},
}

// demand is how busy a city is at a time, in no particular unit. It peaks at lunch and in the evening, and at weekends.
func (c city) demand(at time.Time) float64 {
	local := float64(at.Unix())/3600 + c.zone
	peak := func(hour, period, width float64) float64 {
		away := math.Remainder(local-hour, period) / width
		return math.Exp(-away * away)
	}
	const sundayMidnight = 3 * 24 // 1970 began on a Thursday
	day := 0.15 + 0.75*peak(12.5, 24, 3.5) + peak(20, 24, 2.8)
	week := 1 + 0.4*peak(sundayMidnight, 7*24, 22)
	drift := 1 + 0.08*math.Sin(local/5.3+c.share) + 0.05*math.Sin(local*11+c.share)
	return c.share * day * week * drift
}

// slowness multiplies a city's checkout times. They rise with demand, and every few days its payments have a bad spell.
func (c city) slowness(at time.Time) float64 {
	away := math.Remainder(float64(at.Unix())/3600+11*c.share, 131)
	return (0.8 + 0.3*c.demand(at)/c.share) * (1 + 2.5*math.Exp(-away*away))
}

// A burst is orders with consecutive ids, from one city within a short time.
type burst struct {
	city     string
	start    time.Time
	length   time.Duration
	firstID  int64
	orders   int64
	slowness float64
}

// A market turns demand into numbered orders.
type market struct {
	scale  float64 // orders a second for a demand of 1
	due    float64 // the orders so far, with the fraction that is yet to make one
	lastID int64
}

// newMarket returns one that makes so many orders between two times.
func newMarket(orders int64, from, to time.Time) market {
	var total float64
	for start, length := range steps(from, to) {
		for _, c := range cities {
			total += c.demand(start) * length.Seconds()
		}
	}
	return market{scale: float64(orders) / total}
}

// steps cuts a time into parts in which demand hardly changes.
func steps(from, to time.Time) iter.Seq2[time.Time, time.Duration] {
	const step = 10 * time.Minute
	return func(yield func(time.Time, time.Duration) bool) {
		for from.Before(to) && yield(from, min(step, to.Sub(from))) {
			from = from.Add(step)
		}
	}
}

func (m *market) bursts(from, to time.Time) (bursts []burst) {
	for start, length := range steps(from, to) {
		for _, i := range rand.Perm(len(cities)) { // so that fractions go to each city in proportion
			c := cities[i]
			m.due += m.scale * c.demand(start) * length.Seconds()
			if orders := int64(math.Round(m.due)) - m.lastID; orders > 0 {
				bursts = append(bursts, burst{c.name, start, length, m.lastID + 1, orders, c.slowness(start)})
				m.lastID += orders
			}
		}
	}
	return bursts
}

// delaySome makes a few of the orders late news, as from a till that was offline.
func delaySome(bursts []burst) []burst {
	for i := range bursts {
		if bursts[i].length < time.Minute && rand.N(20) == 0 {
			bursts[i].start = bursts[i].start.Add(-rand.N(20 * time.Minute))
		}
	}
	return bursts
}
