package storetest

import (
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/millrace-db/millrace/internal/store"
)

// RunHead checks the contract of a Head. Each case calls fresh for one of its own, which was never swapped.
func RunHead(t *testing.T, fresh func(t *testing.T) Opener[store.Head]) {
	t.Run("swaps only from the current value", func(t *testing.T) { swapsFromCurrent(t, fresh(t)) })
	t.Run("loses no concurrent swap", func(t *testing.T) { losesNoSwap(t, fresh(t)) })
}

func wantValue(t *testing.T, head store.Head, want string) {
	t.Helper()
	if value, err := head.Load(t.Context()); err != nil || value != want {
		t.Fatalf("Load gave %q, %v; want %q", value, err, want)
	}
}

func swapsFromCurrent(t *testing.T, open Opener[store.Head]) {
	current := ""
	for _, next := range []string{"first", "a longer second, \x00\xff", "3", "3", "", "last"} {
		head, err := open()
		must(t, err)
		wantValue(t, head, current)
		for _, stale := range []string{"", "first", "other"} {
			if stale == current {
				continue
			}
			if err := head.Swap(t.Context(), stale, next); !errors.Is(err, store.ErrConflict) {
				t.Fatalf("a swap from %q, while the head is %q, gave %v", stale, current, err)
			}
		}
		wantValue(t, head, current)
		must(t, head.Swap(t.Context(), current, next))
		wantValue(t, head, next)
		current = next
	}
}

func losesNoSwap(t *testing.T, open Opener[store.Head]) {
	const writers, each = 4, 10
	head, err := open()
	must(t, err)
	var all sync.WaitGroup
	for range writers {
		all.Go(func() {
			for won := 0; won < each; {
				value, err := head.Load(t.Context())
				if err == nil {
					err = head.Swap(t.Context(), value, value+"x")
				}
				if err == nil {
					won++
				} else if !errors.Is(err, store.ErrConflict) {
					t.Error(err)
					return
				}
			}
		})
	}
	all.Wait()
	wantValue(t, head, strings.Repeat("x", writers*each))
}
