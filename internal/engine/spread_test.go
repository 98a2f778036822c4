package engine

import (
	"slices"
	"testing"
)

func TestAReplacementIsNoOlderThanTheFirstSnapshot(t *testing.T) {
	s := &spread{ends: []uint64{3, 4}, holds: make([]*hold, 2), first: make([]uint64, 2)}
	s.adopt(&hold{holdAnswer: holdAnswer{Sequences: []uint64{9}}}, []int{1})
	if got := s.request([]int{0, 1}).Ends; !slices.Equal(got, []uint64{3, 9}) {
		t.Errorf("replicas are asked to reach records %d", got)
	}
}
