package kafka

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-db/millrace/internal/kafkatest"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/stream"
)

func fakeCluster(t testing.TB, options ...kfake.Opt) *kfake.Cluster {
	cluster, err := kfake.NewCluster(append(options, kfake.NumBrokers(1), kfake.AllowAutoTopicCreation())...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	return cluster
}

// broker is the real one under the services tag.
var broker = func(t testing.TB) string { return fakeCluster(t).ListenAddrs()[0] }

func newTopic(t *testing.T, partitions int) *kafkatest.Topic {
	t.Parallel()
	return kafkatest.NewTopic(t, broker(t), partitions)
}

func sourceOf(topic *kafkatest.Topic) stream.Source {
	return stream.Source{Connection: topic.Connection(), Topic: topic.Name}
}

func locate(t testing.TB, topic *kafkatest.Topic, start stream.Start) stream.Position {
	t.Helper()
	at, err := Dialer{}.Locate(t.Context(), sourceOf(topic), start)
	if err != nil {
		t.Fatal(err)
	}
	return at
}

func read(t testing.TB, topic *kafkatest.Topic, from stream.Position) stream.Reader {
	t.Helper()
	r, err := Dialer{}.Read(t.Context(), sourceOf(topic), from)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	return r
}

// expect polls until at has reached a place, and checks the messages on the way, by partition.
func expect(t *testing.T, r stream.Reader, at stream.Position, to stream.Offsets, want ...string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	got := make([]string, len(want))
	for !maps.Equal(at.Next, to) {
		batch, err := r.Poll(ctx)
		if err != nil {
			t.Fatalf("at %v: %v", at.Next, err)
		}
		for _, run := range batch.Runs {
			if run.From != at.Next[run.Partition] || run.To <= run.From {
				t.Fatalf("at %v came %+v", at.Next, run)
			}
			at.Next[run.Partition] = run.To
			for _, m := range run.Messages {
				value := string(m.Value)
				if m.Value == nil {
					value = "null"
				}
				got[m.Partition] += fmt.Sprintf("%d=%s;", m.Offset, value)
			}
		}
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("read %q, want %q", got, want)
	}
}

// failure polls until the reader ends.
func failure(t *testing.T, r stream.Reader) error {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for {
		if _, err := r.Poll(ctx); err != nil {
			return err
		}
	}
}

func expectLoss(t *testing.T, err error, want stream.Loss) {
	t.Helper()
	if loss, ok := errors.AsType[*stream.Loss](err); !ok || *loss != want {
		t.Errorf("got %v, want %v", err, &want)
	}
}

func TestNullIsNotEmptyAndAnEndedWaitLosesNothing(t *testing.T) {
	topic := newTopic(t, 1)
	at := locate(t, topic, stream.Start{})
	r := read(t, topic, at)
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, err := r.Poll(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatal(err)
	}
	topic.Produce(append(kafkatest.Values(0, "a", ""), &kgo.Record{})...)
	expect(t, r, at, stream.Offsets{0: 3}, "0=a;1=;2=null;")
}

func TestRunsPassMarkersAndStopAtAnOpenTransaction(t *testing.T) {
	topic := newTopic(t, 1)
	topic.Begin(kafkatest.Values(0, "a")...)(true)
	topic.Begin(kafkatest.Values(0, "b")...)(false)
	end := topic.Begin(kafkatest.Values(0, "c")...)
	at := locate(t, topic, stream.Start{})
	r := read(t, topic, at)
	expect(t, r, at, stream.Offsets{0: 4}, "0=a;")
	if ends := r.Ends(); ends[0] != 4 {
		t.Errorf("ends at %v", ends)
	}
	end(true)
	expect(t, r, at, stream.Offsets{0: 6}, "4=c;")
}

func TestWellCompressedMessagesArriveAFewAtATime(t *testing.T) {
	const partitions, each, size = 4, 60, 512 << 10
	topic := newTopic(t, partitions)
	value, records := make([]byte, size), make([]*kgo.Record, partitions*each)
	for i := range records {
		records[i] = &kgo.Record{Partition: int32(i % partitions), Value: value}
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(strings.TrimPrefix(topic.Connection(), "kafka://")), kgo.DefaultProduceTopic(topic.Name),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.ZstdCompression()))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	if err := client.ProduceSync(t.Context(), records...).FirstErr(); err != nil {
		t.Fatal(err)
	}
	r, next := read(t, topic, stream.Position{}), stream.Offsets{}
	for left := len(records); left > 0; {
		batch, err := r.Poll(t.Context())
		if err != nil || len(batch.Messages)*size > 2*inflatedBytes {
			t.Fatalf("got %d messages and %v", len(batch.Messages), err)
		}
		for _, m := range batch.Messages {
			if m.Offset != next[m.Partition] || m.AfterGap {
				t.Fatalf("at %v came offset %d of partition %d", next, m.Offset, m.Partition)
			}
			next[m.Partition]++
		}
		left -= len(batch.Messages)
	}
}

// A claim stands in for a producer's compression: it is a Snappy block that says how much it holds.
type claim uint64

func (c claim) Compress(*bytes.Buffer, []byte, ...kgo.CompressFlag) ([]byte, kgo.CompressionCodecType) {
	return binary.AppendUvarint(nil, uint64(c)), kgo.CodecSnappy
}

func TestABatchPastTheLimitSaysHowToSkipIt(t *testing.T) {
	t.Parallel()
	topic := kafkatest.NewTopic(t, fakeCluster(t).ListenAddrs()[0], 1) // a real broker would check the claim
	client, err := kgo.NewClient(kgo.SeedBrokers(strings.TrimPrefix(topic.Connection(), "kafka://")), kgo.WithCompressor(claim(maxBatchBytes+1)))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	topic.Produce(&kgo.Record{Value: []byte("sound")})
	if err := client.ProduceSync(t.Context(), &kgo.Record{Topic: topic.Name, Value: []byte("a value")}).FirstErr(); err != nil {
		t.Fatal(err)
	}
	r := read(t, topic, stream.Position{})
	expect(t, r, stream.Position{Next: stream.Offsets{}}, stream.Offsets{0: 1}, "0=sound;") // or the skip would lose it
	err = failure(t, r)
	if !sqlerr.Is(err, sqlerr.ProgramLimitExceeded) || !strings.Contains(sqlerr.From(err).Hint, "partition = 0, to = 2") {
		t.Errorf("got %v", err)
	}
}

func TestMessagesAfterAGapSaySo(t *testing.T) {
	r := &reader{next: stream.Offsets{0: 1}}
	got := r.batch(map[int32][]*kgo.Record{0: {{Offset: 2}, {Offset: 3}, {Offset: 5}}}).Messages
	if !got[0].AfterGap || got[1].AfterGap || !got[2].AfterGap {
		t.Errorf("got %+v", got)
	}
}

func TestStarts(t *testing.T) {
	topic, then := newTopic(t, 1), time.Now().Truncate(time.Second)
	for i := range 4 {
		topic.Produce(&kgo.Record{Timestamp: then.Add(time.Duration(i) * time.Second)})
	}
	topic.DeleteBelow(0, 1)
	for start, want := range map[stream.Start]int64{
		{}: 1, {Latest: true}: 4, {Since: time.UnixMilli(-1)}: 1, {Since: then.Add(time.Hour)}: 4,
		{Since: then.Add(2 * time.Second)}: 2, {Since: then.Add(2*time.Second + time.Microsecond)}: 3,
	} {
		if got := locate(t, topic, start).Next[0]; got != want {
			t.Errorf("%+v is at %d, want %d", start, got, want)
		}
	}
}

func TestNewPartitionsAreReadFromTheirStart(t *testing.T) {
	topic := newTopic(t, 1)
	topic.Produce(kafkatest.Values(0, "old")...)
	at := locate(t, topic, stream.Start{Latest: true})
	topic.Grow(2)
	topic.Produce(kafkatest.Values(1, "a")...)
	r := read(t, topic, at)
	topic.Grow(3)
	topic.Produce(kafkatest.Values(2, "b")...)
	expect(t, r, at, stream.Offsets{0: 1, 1: 1, 2: 1}, "", "0=a;", "0=b;")
}

func TestLostPositionsAreRefused(t *testing.T) {
	topic := newTopic(t, 1)
	topic.Produce(kafkatest.Values(0, "a", "b", "c", "d")...)
	topic.DeleteBelow(0, 3)
	at := locate(t, topic, stream.Start{})
	for next, want := range map[int64]stream.Loss{
		1: {Cause: stream.Expired, Topic: topic.Name, From: 1, To: 3},
		9: {Cause: stream.Truncated, Topic: topic.Name, From: 4, To: 9},
	} {
		_, err := Dialer{}.Read(t.Context(), sourceOf(topic), stream.Position{TopicID: at.TopicID, Next: stream.Offsets{0: next}})
		expectLoss(t, err, want)
	}
}

func TestRetentionOvertakesAReader(t *testing.T) {
	topic := newTopic(t, 1)
	at := locate(t, topic, stream.Start{})
	r := read(t, topic, at)
	topic.Produce(kafkatest.Values(0, "a")...)
	kafkatest.Eventually(t, func() error {
		if r.(*reader).client.BufferedFetchRecords() == 0 {
			return errors.New("nothing was fetched")
		}
		return nil
	})
	topic.Produce(kafkatest.Values(0, "b", "c", "d")...)
	topic.DeleteBelow(0, 3)
	expect(t, r, at, stream.Offsets{0: 1}, "0=a;")
	expectLoss(t, failure(t, r), stream.Loss{Cause: stream.Expired, Topic: topic.Name, From: 1, To: 3})
}

// These take a race or a failover of brokers, so the client's answers are made up.
func TestPositionsThatTheClientMovedAreLosses(t *testing.T) {
	topic := newTopic(t, 1)
	topic.Produce(kafkatest.Values(0, "a", "b", "c")...)
	r := read(t, topic, locate(t, topic, stream.Start{Latest: true})).(*reader)
	for want, fetched := range map[stream.Loss]kgo.FetchPartition{
		{Cause: stream.Expired, From: 3, To: 5}:   {LogStartOffset: 5, Records: []*kgo.Record{{Offset: 5}}},
		{Cause: stream.Truncated, From: 2, To: 3}: {Records: []*kgo.Record{{Offset: 2}}},
		{Cause: stream.Truncated, From: 1, To: 3}: {Err: &kgo.ErrDataLoss{ResetTo: 1, ConsumedTo: 3}},
	} {
		_, err := r.check(kgo.Fetches{{Topics: []kgo.FetchTopic{{Topic: topic.Name, Partitions: []kgo.FetchPartition{fetched}}}}})
		want.Topic = topic.Name
		expectLoss(t, err, want)
	}
}

func TestTopicIsReplacedUnderAReader(t *testing.T) {
	topic := newTopic(t, 1)
	at := locate(t, topic, stream.Start{})
	r := read(t, topic, at)
	topic.Produce(kafkatest.Values(0, "a")...)
	expect(t, r, at, stream.Offsets{0: 1}, "0=a;")
	topic.Recreate(1)
	topic.Produce(kafkatest.Values(0, "x", "y")...)
	batch, err := r.Poll(t.Context())
	if err == nil {
		t.Fatalf("read %+v", batch)
	}
	if _, lost := errors.AsType[*stream.Loss](err); !lost { // it looked while there was no topic
		_, err = Dialer{}.Read(t.Context(), sourceOf(topic), at)
	}
	expectLoss(t, err, stream.Loss{Cause: stream.Replaced, Topic: topic.Name})
}

func TestMissingTopicIsNotCreated(t *testing.T) {
	topic := newTopic(t, 1)
	source := sourceOf(topic)
	source.Topic += ".missing"
	_, locateErr := Dialer{}.Locate(t.Context(), source, stream.Start{})
	_, readErr := Dialer{}.Read(t.Context(), source, stream.Position{})
	if !sqlerr.Is(locateErr, sqlerr.UndefinedObject) || !sqlerr.Is(readErr, sqlerr.UndefinedObject) {
		t.Errorf("got %v and %v", locateErr, readErr)
	}
	if topics, err := topic.Admin.ListTopics(t.Context()); err != nil || topics.Has(source.Topic) {
		t.Errorf("the topics are %v, %v", topics.Names(), err)
	}
}

func TestBrokerThatStopsEndsTheReader(t *testing.T) {
	t.Parallel()
	cluster := fakeCluster(t, kfake.SeedTopics(1, "events"))
	address := cluster.ListenAddrs()[0]
	r, err := Dialer{}.Read(t.Context(), stream.Source{Connection: "kafka://" + address, Topic: "events"}, stream.Position{})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	cluster.Close()
	if err := failure(t, r); !sqlerr.Is(err, sqlerr.ConnectionFailure) || !strings.Contains(err.Error(), address) {
		t.Errorf("got %v", err)
	}
}

func TestFailedCommitBlamesOnlyTheGroup(t *testing.T) {
	topic := newTopic(t, 1)
	err := read(t, topic, stream.Position{}).Commit(t.Context(), "dashboard", stream.Offsets{7: 0})
	expectError(t, err, sqlerr.ConnectionFailure, "stops no reading")
}

func BenchmarkRead(b *testing.B) {
	const messages = 200_000
	topic := kafkatest.NewTopic(b, broker(b), 1)
	values := make([]string, messages)
	for i := range values {
		values[i] = fmt.Sprintf(`{"id":%d,"text":"%0200d"}`, i, i)
	}
	topic.Produce(kafkatest.Values(0, values...)...)
	for b.Loop() {
		r := read(b, topic, stream.Position{})
		for left := messages; left > 0; {
			batch, err := r.Poll(b.Context())
			if err != nil {
				b.Fatal(err)
			}
			left -= len(batch.Messages)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*messages), "ns/message")
}
