package main

import (
	"math/rand/v2"
	"slices"
	"time"
)

// An event is the whole of an order after a change. Each change has a higher Rev.
type event struct {
	ID       int64     `json:"id"`
	Rev      int       `json:"rev"`
	PlacedAt time.Time `json:"placed_at"`
	City     string    `json:"city"`
	State    string    `json:"state"`
	Cents    int       `json:"cents"`

	arrives time.Time
}

var (
	cities = []string{"Lima", "London", "Osaka", "Oslo", "Accra"}
	lives  = [][]string{
		{"placed", "paid", "shipped"}, {"placed", "paid", "shipped"}, {"placed", "paid", "shipped"},
		{"placed", "paid"}, {"placed"}, {"placed", "paid", "shipped", "refunded"},
	}
)

// A network holds the events that are on their way.
type network []event

// order makes up an order's life, with a change every five seconds, and returns its last state. One event in ten is held up
// for as long as half a minute, and one in ten arrives a second time.
func (n *network) order(id int64, placedAt time.Time) event {
	city := cities[rand.IntN(1+rand.IntN(len(cities)))]
	e := event{ID: id, PlacedAt: placedAt, City: city, Cents: 100 + rand.IntN(9900)}
	for i, state := range lives[rand.IntN(len(lives))] {
		e.Rev, e.State, e.arrives = i+1, state, placedAt.Add(time.Duration(i)*5*time.Second)
		if rand.IntN(10) == 0 {
			e.arrives = e.arrives.Add(rand.N(30 * time.Second))
		}
		*n = append(*n, e)
		if rand.IntN(10) == 0 {
			e.arrives = e.arrives.Add(rand.N(10 * time.Second))
			*n = append(*n, e)
		}
	}
	return e
}

// arrivedBy takes out the events that have arrived, in the order of their arrival.
func (n *network) arrivedBy(now time.Time) []event {
	slices.SortFunc(*n, func(a, b event) int { return a.arrives.Compare(b.arrives) })
	count, _ := slices.BinarySearchFunc(*n, now, func(e event, now time.Time) int { return e.arrives.Compare(now) })
	arrived := (*n)[:count]
	*n = (*n)[count:]
	return arrived
}
