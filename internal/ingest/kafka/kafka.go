// Package kafka reads topics of Apache Kafka under the contract of package stream.
//
// It joins no consumer group, creates no topic and reads only committed transactions. The client library would
// rather keep going than lose its place, so every way in which it could move a position by itself is either
// turned off or checked for.
package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-db/millrace/internal/kafkaclient"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/stream"
)

const (
	retryTime = 3 * time.Second  // for which a failed request is tried again
	patience  = 15 * time.Second // with a broker that does not answer
)

// Dialer is the stream.Dialer for kafka:// connections.
type Dialer struct{}

// Locate implements stream.Dialer.
func (Dialer) Locate(ctx context.Context, source stream.Source, start stream.Start) (at stream.Position, err error) {
	t, err := dial(source)
	if err != nil {
		return at, err
	}
	defer t.client.Close()
	list := t.admin.ListStartOffsets
	if start.Latest {
		list = t.admin.ListCommittedOffsets
	} else if !start.Since.IsZero() {
		roundedUp := start.Since.Add(time.Millisecond - 1).UnixMilli()
		list = func(ctx context.Context, topics ...string) (kadm.ListedOffsets, error) {
			return t.admin.ListOffsetsAfterMilli(ctx, max(roundedUp, 0), topics...) // negative times are codes
		}
	}
	if at.TopicID, err = t.id(ctx); err != nil {
		return at, err
	}
	at.Next, err = t.offsets(ctx, list)
	return at, err
}

// A topic is a client that asks about one topic. Its errors are ready for the user.
type topic struct {
	name       string
	connection kafkaclient.Connection
	client     *kgo.Client
	admin      *kadm.Client
}

func dial(source stream.Source, more ...kgo.Opt) (*topic, error) {
	c, err := parseConnection(source)
	if err != nil {
		return nil, err
	}
	options := []kgo.Opt{kgo.RetryTimeout(retryTime), kgo.MetadataMinAge(watchInterval / 4)}
	t := &topic{name: source.Topic, connection: c}
	if t.client, err = c.NewClient(append(options, more...)...); err != nil {
		return nil, t.explain(context.Background(), err)
	}
	t.admin = kadm.NewClient(t.client)
	return t, nil
}

// ask bounds the time of a request.
func (t *topic) ask(ctx context.Context, request func(context.Context) error) error {
	bounded, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := request(bounded); err != nil {
		return t.explain(ctx, err)
	}
	return nil
}

func idText(id kadm.TopicID) string {
	if id == (kadm.TopicID{}) {
		return ""
	}
	return id.String()
}

func (t *topic) id(ctx context.Context) (id string, _ error) {
	err := t.ask(ctx, func(ctx context.Context) error {
		metadata, err := t.admin.Metadata(ctx, t.name)
		id = idText(metadata.Topics[t.name].ID)
		return cmp.Or(err, metadata.Topics[t.name].Err)
	})
	return id, err
}

func (t *topic) offsets(ctx context.Context, list func(context.Context, ...string) (kadm.ListedOffsets, error)) (stream.Offsets, error) {
	offsets := stream.Offsets{}
	return offsets, t.ask(ctx, func(ctx context.Context) error {
		listed, err := list(ctx, t.name)
		for partition, found := range listed[t.name] {
			offsets[partition] = found.Offset
		}
		return cmp.Or(err, listed.Error())
	})
}

// Commit implements stream.Reader.
func (t *topic) Commit(ctx context.Context, group string, next stream.Offsets) error {
	var offsets kadm.Offsets
	for partition, offset := range next {
		offsets.AddOffset(t.name, partition, offset, -1)
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	// The cause is not explained: the library also reports an unknown topic when it could not ask for it.
	if err := t.admin.CommitAllOffsets(ctx, group, offsets); err != nil {
		return sqlerr.New(sqlerr.ConnectionFailure, "could not tell consumer group %q the positions, which stops no reading: %v", group, err).
			WithHint("The group must have no members, and the Kafka user needs Read on it. Set group = '' to tell none.")
	}
	return nil
}

// explain makes an error of the client library ready for the user.
func (t *topic) explain(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, kerr.UnknownTopicOrPartition), errors.Is(err, kerr.InvalidTopicException):
		return sqlerr.New(sqlerr.UndefinedObject, "topic %q does not exist at %s", t.name, t.connection.Brokers()).
			WithHint("Create it first. A name with capitals, dots or dashes needs double quotes.")
	}
	return t.connection.Explain(kafkaclient.Use{Action: fmt.Sprintf("read topic %q from", t.name), Rights: "Read", Patience: patience}, err)
}
