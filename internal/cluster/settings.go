package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"math/bits"
	"slices"
	"time"

	"github.com/millrace-db/millrace/internal/log"
	"github.com/millrace-db/millrace/internal/registry"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

const (
	settingsVersion = 1
	maxShards       = 1024
)

// Settings are what all nodes of a cluster have in common. Only Replicas ever changes.
type Settings struct {
	Version  int    `json:"version"`
	Shards   int    `json:"shards"`
	Replicas int    `json:"replicas"`
	TopicID  string `json:"topic_id"`
	Created  int64  `json:"created"` // in microseconds

	// Every node shows this certificate to the others, and accepts no other.
	Certificate []byte `json:"certificate"`
	Key         []byte `json:"key"`
}

// Control returns the number of the shard that holds no users' rows, and from which every node has the catalog.
func (s Settings) Control() int { return s.Shards }

func toJSON(value any) string {
	text, _ := json.Marshal(value) // of plain structs, which cannot fail
	return string(text)
}

// settle returns the cluster's settings and its topic, having made both if there were none.
func settle(ctx context.Context, config Config) (Settings, log.Topic, error) {
	entry, err := config.Registry.Get(ctx, settingsKey)
	if err == nil && entry.Revised == 0 {
		failure := Found(ctx, config, nil)
		if entry, err = config.Registry.Get(ctx, settingsKey); entry.Revised == 0 { // or another node was first
			err = cmp.Or(failure, err)
		}
	}
	if err != nil {
		return Settings{}, nil, err
	}
	var s Settings
	if err := json.Unmarshal([]byte(entry.Value), &s); err != nil {
		return s, nil, sqlerr.New(sqlerr.DataCorrupted, "the cluster's settings in etcd cannot be read: %w", err)
	}
	switch {
	case s.Version > settingsVersion:
		return s, nil, sqlerr.NewerFormat("the cluster", s.Version, settingsVersion)
	case config.Shards != 0 && config.Shards != s.Shards:
		return s, nil, sqlerr.New(sqlerr.InvalidParameterValue, "the cluster has %d shards, not %d", s.Shards, config.Shards).
			WithHint("To change their number, restore a backup into a new cluster.")
	case config.Replicas != 0 && config.Replicas != s.Replicas:
		s.Replicas = config.Replicas
		if _, err := config.Registry.Commit(ctx, registry.Transaction{Put: map[string]string{settingsKey: toJSON(s)}}); err != nil {
			return s, nil, err
		}
	}
	topic, err := config.OpenTopic(ctx, s.Shards+1, s.TopicID)
	return s, topic, err
}

var errExists = sqlerr.New(sqlerr.DuplicateObject, "etcd holds a cluster of that name already").
	WithHint("Give the new one another name, topic and store.")

// Found makes a cluster on services that hold none. Fill, if not nil, first stores its data, and returns the name of each
// shard's manifest.
func Found(ctx context.Context, config Config, fill func(shards int) ([]string, error)) (err error) {
	s := Settings{
		Version: settingsVersion, Shards: cmp.Or(config.Shards, defaultShards), Replicas: cmp.Or(config.Replicas, defaultReplicas),
		Created: time.Now().UnixMicro(),
	}
	if s.Shards < 1 || s.Shards > maxShards || bits.OnesCount(uint(s.Shards)) != 1 {
		return sqlerr.New(sqlerr.InvalidParameterValue, "%d shards is not a power of two up to %d", s.Shards, maxShards)
	}
	if fill == nil {
		if err := checkNoHeads(ctx, config); err != nil {
			return err
		}
	}
	if s.TopicID, err = checkUnused(ctx, config, s.Shards+1); err != nil {
		return err
	}
	if s.Certificate, s.Key, err = newCertificate(); err != nil {
		return err
	}
	absent := map[string]int64{settingsKey: 0}
	var manifests []string
	if fill != nil {
		if manifests, err = fill(s.Shards); err != nil {
			return err
		}
	}
	for shard, manifest := range manifests {
		put := map[string]string{headKey(shard): manifest}
		if _, err := config.Registry.Commit(ctx, registry.Transaction{Revised: absent, Put: put}); err != nil {
			return err
		}
	}
	revision, err := config.Registry.Commit(ctx, registry.Transaction{Revised: absent, Put: map[string]string{settingsKey: toJSON(s)}})
	if err == nil && revision == 0 {
		return errExists
	}
	return err
}

// checkUnused keeps a cluster that has lost its registry, or a mistyped name, from starting afresh on another's data.
func checkUnused(ctx context.Context, config Config, partitions int) (topicID string, _ error) {
	const hint = "If etcd has lost its data, restore a backup into a new cluster. For a new cluster, name a new %s."
	if entry, err := config.Registry.Get(ctx, settingsKey); err != nil || entry.Revised != 0 {
		return "", cmp.Or(err, error(errExists))
	}
	for shard := range partitions {
		names, err := config.Store(shard).List(ctx, "")
		if err != nil {
			return "", err
		}
		if len(names) > 0 {
			return "", sqlerr.New(sqlerr.ObjectInUse, "etcd knows of no cluster, but the store holds the files of one").WithHint(hint, "place in the store")
		}
	}
	topic, err := config.OpenTopic(ctx, partitions, "")
	if err != nil {
		return "", err
	}
	defer func() { _ = topic.Close() }() // nothing was written
	ends, err := topic.Ends(ctx)
	if err == nil && slices.Max(ends) > 0 {
		err = sqlerr.New(sqlerr.ObjectInUse, "etcd knows of no cluster, but the topic has been written to").WithHint(hint, "topic")
	}
	return topic.ID(), err
}

// checkNoHeads keeps an empty cluster from taking over the heads of a restore that was cut short. Another restore replaces them.
func checkNoHeads(ctx context.Context, config Config) error {
	if entry, err := config.Registry.Get(ctx, headKey(0)); err != nil || entry.Revised == 0 {
		return err
	}
	return sqlerr.New(sqlerr.ObjectInUse, "etcd knows of no cluster of that name, but holds a part of one").
		WithHint("If a restore was interrupted, run it again. For a new cluster, give it another name.")
}
