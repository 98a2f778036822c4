// Package kafka keeps the logs of a cluster's shards as the partitions of one Kafka topic.
//
// A record's number is its offset plus one. Append returns once all replicas that are in sync have the record.
// Trouble that may pass gives SQLSTATE 08006, and readers wait it out. Once the topic is found to be deleted, recreated
// or shorter than it was, every call fails with XX001: acknowledged records are gone, and their numbers would be reused.
package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/semaphore"

	"github.com/millrace-db/millrace/internal/kafkaclient"
	"github.com/millrace-db/millrace/internal/log"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/store"
)

const (
	patience       = 5 * time.Second  // with a request other than an append
	appendPatience = 20 * time.Second // long enough for a new leader to be elected
	retryPause     = 100 * time.Millisecond

	maxBatchBytes  = 1_000_000 // under a broker's default limit
	maxUnsentBytes = 64 << 20  // of all appends that wait for a broker
)

// A Config says which topic to open.
type Config struct {
	URL          string // kafka://[user:password@]host:port[,host:port][/topic][?parameters]
	DefaultTopic string // if the URL names none
	Partitions   int
	ID           string        // that the topic must have. If empty, a missing topic is created.
	Stores       []store.Store // by partition, for records too long for Kafka. The caller deletes those objects.
	NoSync       bool          // create the topic without flush.messages=1
}

type topic struct {
	name, id   string
	connection kafkaclient.Connection
	client     *kgo.Client // for appends and ends
	admin      *kgo.Client // for the rest, since a broker answers a connection's requests one by one
	partitions []*partition
	unsent     *semaphore.Weighted
	appendable atomic.Bool // the last append succeeded, and nothing has failed since

	life    context.Context // its cause is what every later call fails with
	end     context.CancelCauseFunc
	watcher sync.WaitGroup

	mu     sync.Mutex
	asking bool      // for ends
	queued *endsCall // the request that goes out next, or nil
}

var validTopic = regexp.MustCompile(`^[0-9A-Za-z._-]{1,249}$`)

// Open connects to a topic, and logs a warning for each of its settings that could lose records.
func Open(ctx context.Context, config Config) (log.Topic, error) {
	connection, err := kafkaclient.Parse(config.URL, os.ReadFile)
	if err != nil {
		return nil, err
	}
	t := &topic{name: cmp.Or(connection.Topic, config.DefaultTopic), connection: connection, unsent: semaphore.NewWeighted(maxUnsentBytes)}
	if !validTopic.MatchString(t.name) {
		return nil, kafkaclient.Syntax.Malformed("the /topic after the brokers has up to 249 letters, digits, dots, dashes and underscores")
	}
	if config.Partitions < 1 || len(config.Stores) != config.Partitions {
		return nil, fmt.Errorf("a topic of %d partitions was given %d stores", config.Partitions, len(config.Stores))
	}
	if t.admin, err = t.newClient(); err != nil {
		return nil, err
	}
	t.client, err = t.newClient(kgo.RequiredAcks(kgo.AllISRAcks()), kgo.ProducerLinger(0),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.ProducerBatchMaxBytes(maxBatchBytes), kgo.RecordDeliveryTimeout(appendPatience), kgo.UnknownTopicRetries(-1),
		kgo.MaxBufferedRecords(2*maxUnsentBytes/recordOverhead)) // never reached, so that Produce never blocks
	if err != nil {
		t.admin.Close()
		return nil, err
	}
	t.life, t.end = context.WithCancelCause(context.Background())
	for i, large := range config.Stores {
		p := &partition{topic: t, number: int32(i), large: large}
		p.life, p.end = context.WithCancelCause(t.life)
		t.partitions = append(t.partitions, p)
	}
	if err := t.setUp(ctx, config); err != nil {
		t.Close()
		return nil, err
	}
	t.watcher.Go(t.watch)
	return t, nil
}

func (t *topic) newClient(more ...kgo.Opt) (*kgo.Client, error) {
	return t.connection.NewClient(append(more, kgo.DialTimeout(patience/2), kgo.RetryTimeout(patience/2), kgo.MetadataMinAge(250*time.Millisecond),
		kgo.RetryBackoffFn(func(failures int) time.Duration { return time.Duration(min(failures, 10)) * retryPause / 2 }))...)
}

func (t *topic) ID() string                { return t.id }
func (t *topic) Log(partition int) log.Log { return t.partitions[partition] }

func (t *topic) Close() error {
	t.end(log.ErrClosed)
	t.watcher.Wait()
	t.client.Close()
	t.admin.Close()
	return nil
}

// ask repeats a request while the brokers say that it may yet succeed. Its error is ready for the user.
func (t *topic) ask(ctx context.Context, request func(context.Context) error) error {
	bounded, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	defer context.AfterFunc(t.life, cancel)()
	for t.life.Err() == nil {
		err := request(bounded)
		if err == nil {
			return nil
		}
		if !kerr.IsRetriable(err) || !pause(bounded, retryPause) {
			return cmp.Or(context.Cause(t.life), ctx.Err(), t.explain(err))
		}
	}
	return context.Cause(t.life)
}

// pause reports whether the time passed before ctx ended.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

func (t *topic) explain(err error) error {
	if _, ours := errors.AsType[*sqlerr.Error](err); ours {
		return err
	}
	return t.connection.Explain(kafkaclient.Use{
		Action: fmt.Sprintf("use topic %q of", t.name), Rights: "Create, Read, Write, Delete and DescribeConfigs", Patience: patience,
	}, err)
}

// describe bypasses the client's cache of metadata.
func (t *topic) describe(ctx context.Context) (description, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics, request.AllowAutoTopicCreation = []kmsg.MetadataRequestTopic{{Topic: &t.name}}, false
	response, err := request.RequestWith(ctx, t.admin)
	if err != nil {
		return description{}, err
	}
	d := description{brokers: len(response.Brokers)}
	if len(response.Topics) != 1 {
		return d, kerr.UnknownTopicOrPartition
	}
	found := response.Topics[0]
	d.id, d.partitions = kadm.TopicID(found.TopicID), len(found.Partitions)
	if d.partitions > 0 {
		d.replicas = len(found.Partitions[0].Replicas)
	}
	return d, kerr.ErrorForCode(found.ErrorCode)
}

type description struct {
	id                            kadm.TopicID
	brokers, partitions, replicas int
}
