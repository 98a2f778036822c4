package cores

import (
	"os"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
)

func TestYieldLetsAReaderRunOnABusyCore(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	requests, client, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	var served atomic.Int64
	go func() {
		defer requests.Close()
		for request := make([]byte, 1); ; served.Add(1) {
			if _, err := requests.Read(request); err != nil {
				return
			}
		}
	}()
	yields := make([]int, 51)
	for sent := range yields {
		if _, err := client.Write([]byte{1}); err != nil {
			t.Fatal(err)
		}
		for ; served.Load() <= int64(sent); yields[sent]++ {
			yieldToNetwork()
		}
	}
	if slices.Sort(yields); yields[len(yields)/2] > 2 { // Go's own poll may hold up a few
		t.Errorf("the requests waited for this many yields: %v", yields)
	}
}
