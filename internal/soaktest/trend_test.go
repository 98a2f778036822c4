package soaktest

import "testing"

var (
	flat    = series{50, 51, 49, 50, 52, 48, 50, 51, 49, 50}
	rising  = series{10, 20, 30, 40, 50, 60, 70, 80, 90, 100}
	falling = series{100, 90, 80, 70, 60, 50, 40, 30, 20, 10}
)

func TestLevel(t *testing.T) {
	for name, c := range map[string]struct {
		held  series
		level bool
	}{
		"flat":             {flat, true},
		"nothing":          {series{}, true},
		"a warm-up":        {series{5, 30, 50, 50, 50, 50, 50, 50, 50, 50}, true},
		"one burst":        {series{50, 50, 50, 50, 50, 50, 50, 50, 50, 500}, true},
		"a leak":           {rising, false},
		"a slow leak":      {series{100, 104, 108, 112, 116, 120, 124, 128, 132, 136}, false},
		"a leak that lags": {series{7: 1, 2, 3}, false},
	} {
		if err := checkLevel(c.held); (err == nil) != c.level {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestDrift(t *testing.T) {
	for name, c := range map[string]struct {
		latency, control series
		steady           bool
	}{
		"flat":              {flat, flat, true},
		"a busier machine":  {rising, rising, true},
		"a quieter machine": {flat, falling, true},
		"a slower server":   {rising, flat, false},
	} {
		if err := checkDrift(c.latency, c.control); (err == nil) != c.steady {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
