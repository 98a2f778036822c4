package cluster

import (
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/registry"
)

func TestALongErrandOutlastsTheMoveOfItsShard(t *testing.T) {
	const lease = 20 * time.Millisecond
	n := &Node{Settings: Settings{Shards: 1}, config: Config{Name: "a", Lease: lease}}
	n.current.Store(&Topology{outdated: make(chan struct{})})
	n.observe(map[string]registry.Entry{nodePrefix + "a": {Value: toJSON(Member{Name: "a", Serving: []int{0}})}})
	tries := 0
	err := n.Try(t.Context(), 0, NearFirst, func(string) error {
		if tries++; tries > 1 {
			return nil
		}
		time.Sleep(4 * lease)
		return ErrNotHere
	})
	if err != nil || tries != 2 {
		t.Errorf("got %v after %d tries", err, tries)
	}
}
