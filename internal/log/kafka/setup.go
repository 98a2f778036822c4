package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

const wantedReplicas = 3

// safeSettings keep a topic from dropping records by itself.
func safeSettings(replicas int, noSync bool) map[string]string {
	settings := map[string]string{
		"cleanup.policy":                 "delete",
		"retention.ms":                   "-1",
		"retention.bytes":                "-1",
		"unclean.leader.election.enable": "false",
		"min.insync.replicas":            strconv.Itoa(min(replicas, 2)),
	}
	if !noSync {
		settings["flush.messages"] = "1"
	}
	return settings
}

// setUp finds or creates the topic, and returns once every partition has a leader.
func (t *topic) setUp(ctx context.Context, config Config) error {
	var found description
	var missing bool
	err := t.ask(ctx, func(ctx context.Context) (err error) {
		found, err = t.describe(ctx)
		if missing = errors.Is(err, kerr.UnknownTopicOrPartition); missing && config.ID == "" {
			// It is looked up again, as another node may have won the race to create it.
			return cmp.Or(t.create(ctx, found.brokers, config), err)
		}
		if missing {
			return nil
		}
		return err
	})
	t.id = found.id.String()
	switch {
	case err != nil:
		return err
	case missing:
		return t.lose("does not exist, though the cluster was made with it")
	case found.id == kadm.TopicID{}:
		return sqlerr.Unsupported("a Kafka broker without topic ids (before version 2.8)")
	case config.ID != "" && t.id != config.ID:
		return t.lose("was deleted and recreated: its id is %s, and the cluster was made with %s", t.id, config.ID)
	case found.partitions < config.Partitions, config.ID == "" && found.partitions != config.Partitions:
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "Kafka topic %q has %d partitions, and the cluster needs %d", t.name, found.partitions, config.Partitions).
			WithHint("Name a topic that does not exist yet, and it will be created.")
	}
	for _, risk := range t.risks(ctx, found.replicas, config.NoSync) {
		slog.Warn("the Kafka topic may lose acknowledged writes", "topic", t.name, "cause", risk)
	}
	_, err = t.Ends(ctx)
	return err
}

func (t *topic) create(ctx context.Context, brokers int, config Config) error {
	replicas := min(brokers, wantedReplicas)
	settings := map[string]*string{
		"max.message.bytes": new("1048588"),
		"segment.bytes":     new("134217728"), // truncation frees the disk by whole segments
	}
	for name, value := range safeSettings(replicas, config.NoSync) {
		settings[name] = &value
	}
	_, err := kadm.NewClient(t.admin).CreateTopic(ctx, int32(config.Partitions), int16(replicas), settings, t.name)
	if errors.Is(err, kerr.TopicAlreadyExists) {
		return nil
	}
	return err
}

func (t *topic) risks(ctx context.Context, replicas int, noSync bool) (risks []string) {
	if replicas < wantedReplicas {
		risks = append(risks, fmt.Sprintf("its replication factor is %d, not %d", replicas, wantedReplicas))
	}
	var described kadm.ResourceConfig
	if err := t.ask(ctx, func(ctx context.Context) error {
		all, err := kadm.NewClient(t.admin).DescribeTopicConfigs(ctx, t.name)
		if err == nil {
			described, err = all.On(t.name, nil)
		}
		return cmp.Or(err, described.Err)
	}); err != nil {
		return append(risks, "its settings cannot be checked: "+err.Error())
	}
	safe := safeSettings(replicas, noSync)
	for _, setting := range described.Configs {
		want, matters := safe[setting.Key]
		got := setting.MaybeValue()
		stricter := setting.Key == "min.insync.replicas" && got != "1"
		if matters && got != want && !stricter {
			risks = append(risks, fmt.Sprintf("%s is %s, not %s", setting.Key, got, want))
		}
	}
	slices.Sort(risks)
	return risks
}
