package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

const (
	watchInterval = time.Second
	// A broker that is behind the others can deny that the topic exists, or give an old end. It is believed once that
	// has been the answer for this long.
	doubt = 2 * time.Second
)

// lose ends the topic for good, and returns the error that all calls then give.
func (t *topic) lose(format string, args ...any) error {
	t.end(sqlerr.New(sqlerr.DataCorrupted, "Kafka topic %q at %s %s", t.name, t.connection.Brokers(), fmt.Sprintf(format, args...)).
		WithHint("If these are the right brokers, writes since the last checkpoint are lost. Restore a backup into a new cluster."))
	return context.Cause(t.life)
}

func (t *topic) checkID(id string) error {
	if id != t.id {
		return t.lose("was deleted and recreated: its id is %s, and was %s", id, t.id)
	}
	return nil
}

// identify checks that the topic's name still means the same topic.
func (t *topic) identify(ctx context.Context) error {
	found, err := t.describe(ctx)
	if err != nil {
		return err
	}
	return t.checkID(found.id.String())
}

// watch notices the loss of the topic, which the client library would wait out for ever.
func (t *topic) watch() {
	var missingSince time.Time
	for pause(t.life, watchInterval) {
		ctx, cancel := context.WithTimeout(t.life, patience)
		err := t.identify(ctx)
		cancel()
		if err != nil {
			t.appendable.Store(false)
		}
		switch {
		case !errors.Is(err, kerr.UnknownTopicOrPartition):
			missingSince = time.Time{}
		case missingSince.IsZero():
			missingSince = time.Now()
		case time.Since(missingSince) >= doubt:
			_ = t.lose("was deleted")
		}
	}
}
