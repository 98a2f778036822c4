package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"
)

var (
	simulatedJVMs = []struct{ name, collector string }{
		{"sim-api-1", "G1GC"}, {"sim-api-2", "G1GC"}, {"sim-api-3", "ZGC"},
		{"sim-web-1", "G1GC"}, {"sim-web-2", "ZGC"}, {"sim-web-3", "ParallelGC"},
	}
	simulatedMethods = []struct {
		name          string
		perSecond, ms float64
	}{
		{"com.example.cache.Cache.get", 900, 0.02},
		{"com.example.web.Router.match", 400, 0.05},
		{"com.example.auth.Tokens.verify", 250, 0.4},
		{"com.example.db.Pool.borrow", 180, 0.1},
		{"com.example.web.Json.write", 150, 0.9},
		{"com.example.cart.Cart.total", 60, 0.7},
		{"com.example.search.Index.query", 25, 14},
		{"com.example.db.Orders.insert", 8, 6},
		{"com.example.media.Images.resize", 2, 120},
		{"com.example.billing.Invoices.render", 0.5, 310},
	}
)

// history has a reading for each hour, and closer ones for the last minutes.
func history(now time.Time, days int) *report {
	r := newReport()
	at := now.AddDate(0, 0, -days).Truncate(time.Hour)
	for ; now.Sub(at) > time.Hour+10*time.Minute; at = at.Add(time.Hour) {
		simulate(r, at, time.Hour)
	}
	for ; at.Before(now); at = at.Add(period) {
		simulate(r, at, period)
	}
	return r
}

// simulate adds what the simulated JVMs did during a span of time. They are busiest at noon, UTC.
func simulate(r *report, at time.Time, span time.Duration) {
	seconds := at.Unix()
	load := 1 - 0.6*math.Cos(2*math.Pi*float64(seconds%86400)/86400)
	for i, jvm := range simulatedJVMs {
		r.addJVM(jvm.name, "simulated", []string{"-XX:+Use" + jvm.collector, "-XX:MaxHeapSize=1073741824"})
		for _, method := range simulatedMethods {
			calls := method.perSecond * span.Seconds() * load * (0.5 + 0.1*float64(i) + 0.2*rand.Float64())
			threads := []string{"http-0", fmt.Sprint("http-", 1+rand.IntN(3))}
			r.addMethod(jvm.name, at, method.name, usage{int64(calls), int64(calls * method.ms), threads})
		}
		cycle := int64(120 + 35*i) // seconds from one collection to the next
		r.addMemory(jvm.name, at, 1<<20, map[string]int64{
			"eden": 200_000 * (seconds % cycle) / cycle, "survivor": 8000 + rand.Int64N(4000),
			"old": int64(100_000 + 110_000*i), "metaspace": 60_000,
		})
	}
}
