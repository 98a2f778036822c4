package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-db/millrace/internal/registry"
)

// The registry's keys.
const (
	settingsKey    = "settings"
	placementKey   = "placement"
	operationKey   = "operation"
	incarnationKey = "incarnation"
	nodePrefix     = "node/"
	drainPrefix    = "drain/"
	ownerPrefix    = "owner/"
	headPrefix     = "head/"
)

// A Member is what a node says of itself.
type Member struct {
	Name        string         `json:"name"`
	Protocol    int            `json:"protocol"`
	Zone        string         `json:"zone,omitempty"`
	PG          string         `json:"pg,omitempty"`
	HTTP        string         `json:"http,omitempty"`
	Incarnation int64          `json:"incarnation"` // no other process has had it
	Serving     []int          `json:"serving,omitempty"`
	Stopped     map[int]string `json:"stopped,omitempty"` // why, for each shard that it cannot serve

	Draining bool  `json:"-"`
	joined   int64 // the revision
}

// Serves reports whether the node has a replica of a shard that has reached the end of its log.
func (m Member) Serves(shard int) bool { return slices.Contains(m.Serving, shard) }

// A Topology is the cluster as the registry had it at some recent moment. It never changes.
type Topology struct {
	Members   []Member   // the longest serving first, which is the controller
	Placement [][]string // by shard, the nodes that are to hold it, of which the first is to own it; nil at first

	replicas int
	entries  map[string]registry.Entry
	outdated chan struct{}
}

// Topology returns the newest. While the registry is down, that is the last that was seen.
func (n *Node) Topology() *Topology { return n.current.Load() }

func (n *Node) observe(entries map[string]registry.Entry) {
	t := &Topology{entries: entries, outdated: make(chan struct{})}
	for key, entry := range entries {
		var m Member
		if strings.HasPrefix(key, nodePrefix) && json.Unmarshal([]byte(entry.Value), &m) == nil {
			m.joined, m.Draining = entry.Created, entries[drainPrefix+m.Name].Value == strconv.FormatInt(m.Incarnation, 10)
			t.Members = append(t.Members, m)
		}
	}
	slices.SortFunc(t.Members, func(a, b Member) int { return cmp.Compare(a.joined, b.joined) })
	if json.Unmarshal([]byte(entries[placementKey].Value), &t.Placement) != nil || len(t.Placement) != n.Shards {
		t.Placement = nil // and the controller writes one
	}
	var settings Settings
	_ = json.Unmarshal([]byte(entries[settingsKey].Value), &settings) // it was read at the start
	t.replicas = cmp.Or(settings.Replicas, n.Replicas)
	close(n.current.Swap(t).outdated)
}

// Await returns when there is a newer topology, some time has passed, or ctx ends.
func (t *Topology) Await(ctx context.Context, longest time.Duration) {
	select {
	case <-t.outdated:
	case <-time.After(longest):
	case <-ctx.Done():
	}
}

// Member finds one by name.
func (t *Topology) Member(name string) (Member, bool) {
	for _, m := range t.Members {
		if m.Name == name {
			return m, true
		}
	}
	return Member{}, false
}

// Controller returns the name of the node that places shards, or "".
func (t *Topology) Controller() string {
	if len(t.Members) == 0 {
		return ""
	}
	return t.Members[0].Name
}

// Owner returns the name of the node that writes a shard's checkpoints, or "".
func (t *Topology) Owner(shard int) string { return t.entries[ownerKey(shard)].Value }

func ownerKey(shard int) string { return ownerPrefix + strconv.Itoa(shard) }

func headKey(shard int) string { return headPrefix + strconv.Itoa(shard) }

func (t *Topology) serves(name string, shard int) bool {
	m, _ := t.Member(name)
	return m.Serves(shard)
}
