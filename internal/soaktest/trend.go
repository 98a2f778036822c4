// Package soaktest keeps a real server busy for a long time on a bounded amount of live data, and judges whether
// what it holds, and how long it takes, level off.
package soaktest

import (
	"fmt"
	"slices"
)

const (
	// periods is how many a run is cut into. The first two are left to warming up.
	periods = 10
	// What may pass for noise, as late over early.
	mostGrowth = 1.15
	mostDrift  = 1.5
)

// A series has one figure for each period.
type series [periods]float64

// growth compares the last three periods with the first three after the warm-up. Medians keep one burst out of it.
func (s series) growth() float64 {
	early, late := quantile(s[2:5], 0.5), quantile(s[periods-3:], 0.5)
	if early == late {
		return 1
	}
	return late / early
}

func (s series) over(control series) (ratios series) {
	for i := range s {
		ratios[i] = s[i] / control[i]
	}
	return ratios
}

func quantile(values []float64, q float64) float64 {
	if len(values) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(values))[int(q*float64(len(values)))]
}

func checkLevel(held series) error {
	if growth := held.growth(); growth > mostGrowth {
		return fmt.Errorf("grew %.2f times", growth)
	}
	return nil
}

// checkDrift blames the server for a latency that rose both in itself and against the control's. Either alone is
// the machine getting busier or quieter.
func checkDrift(latency, control series) error {
	if alone, against := latency.growth(), latency.over(control).growth(); min(alone, against) > mostDrift {
		return fmt.Errorf("rose %.2f times, and %.2f times against the control", alone, against)
	}
	return nil
}
