package shard

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/log/logtest"
	"github.com/millrace-db/millrace/internal/store/dir"
	"github.com/millrace-db/millrace/internal/store/storetest"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

// A swept node owns a shard of a cluster, and is swept only at the times that a test names.
type swept struct {
	*node
	sweeper *sweeper
}

func openSwept(t *testing.T) swept {
	config := tiny
	config.Log, config.Store = logtest.NewMemoryTopic(1).Log(0), storetest.NewMemory()
	head, err := dir.OpenHead(faultfs.New(1), "/head")
	must(t, err)
	s, err := NewPort(config).OpenReplica(ctx, head, true)
	must(t, err)
	t.Cleanup(s.Stop)
	return swept{&node{s, t, config}, &sweeper{Shard: s, read: map[string]listing{}}}
}

// keeps sweeps at some time from now, and reports whether an object is still there.
func (n swept) keeps(name string, later time.Duration) bool {
	n.tb.Helper()
	must(n.tb, n.sweeper.sweep(ctx, func() time.Time { return time.Now().Add(later) }))
	return slices.Contains(n.objectNames(""), name)
}

func TestAManifestIsKeptForAGracePeriodAfterItIsReplaced(t *testing.T) {
	n := openSwept(t)
	n.create(intKey)
	n.commit(AddPin(Pin{ID: 1, Name: "whose manifest is newer than the checkpoint's"}))
	n.flush()
	first := n.head
	n.keeps(first, 0)
	n.keeps(first, 5*time.Hour)
	n.create(noKey)
	n.flush()
	if !n.keeps(first, 6*time.Hour) || !n.keeps(first, 6*time.Hour+50*time.Minute) {
		t.Error("it went while replicas could still be reading its files")
	}
	if n.keeps(first, 7*time.Hour+time.Minute) {
		t.Error("it stayed")
	}
}

func TestAnOrphanIsKeptWhileTheLogMayNameIt(t *testing.T) {
	n := openSwept(t)
	n.create(intKey)
	n.flush()
	name := fmt.Sprintf("%011x%016x.record", time.Now().UnixMilli(), 1)
	w, err := n.config.Store.Create(ctx, name)
	must(t, err)
	must(t, w.Commit())
	n.create(noKey)
	if !n.keeps(name, 0) || !n.keeps(name, 2*orphanAge) {
		t.Fatal("it went although no checkpoint had followed it")
	}
	n.flush()
	if n.keeps(name, 3*orphanAge); n.keeps(name, 4*orphanAge) {
		t.Error("it stayed")
	}
}
