package main

import (
	"reflect"
	"strings"
	"testing"
	"time"
)

func TestSamplesBecomeTimeAndCalls(t *testing.T) {
	on := func(second, thread int64, stack string) sample {
		stack, truncated := strings.CutPrefix(stack, "... ")
		return sample{time.Unix(second, 0), thread, string(rune('a' + thread)), strings.Fields(stack), truncated}
	}
	p := profile{stacks: map[int64][]string{}}
	first := []sample{on(3, 0, "main pay hash"), on(1, 0, "main find hash"), on(2, 0, "main find hash"), on(3, 1, "run hash")}
	want := map[string]usage{"hash": {1, 80, []string{"a", "b"}}, "pay": {1, 0, []string{"a"}}}
	if got := p.add(first); !reflect.DeepEqual(got, want) {
		t.Errorf("the first dump gave %v, want %v", got, want)
	}
	second := append(first, on(4, 0, "... pay hash"), on(5, 0, "main pay hash"), on(6, 1, "run find"))
	want = map[string]usage{"hash": {0, 40, []string{"a"}}, "find": {1, 20, []string{"b"}}}
	if got := p.add(second); !reflect.DeepEqual(got, want) {
		t.Errorf("a dump that overlaps the first gave %v, want %v", got, want)
	}
}
