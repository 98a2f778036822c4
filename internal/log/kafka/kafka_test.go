package kafka

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-db/millrace/internal/kafkatest"
	"github.com/millrace-db/millrace/internal/log"
	"github.com/millrace-db/millrace/internal/log/logtest"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/store"
	"github.com/millrace-db/millrace/internal/store/storetest"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	os.Exit(m.Run())
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, code sqlerr.Code, phrase string) {
	t.Helper()
	if !sqlerr.Is(err, code) || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got %v, want %s %q", err, code, phrase)
	}
}

func fakeCluster(t *testing.T, brokers int) (*kfake.Cluster, string) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(brokers))
	must(t, err)
	t.Cleanup(cluster.Close)
	return cluster, cluster.ListenAddrs()[0]
}

func configFor(broker string, partitions int) Config {
	config := Config{URL: "kafka://" + broker, DefaultTopic: "test." + rand.Text(), Partitions: partitions}
	for range partitions {
		config.Stores = append(config.Stores, storetest.NewMemory())
	}
	return config
}

func open(t testing.TB, config Config) log.Topic {
	t.Helper()
	opened, err := Open(t.Context(), config)
	must(t, err)
	t.Cleanup(func() {
		_, _ = kadm.NewClient(opened.(*topic).admin).DeleteTopic(context.Background(), opened.(*topic).name) // only to save space
		opened.Close()
	})
	return opened
}

func add(t testing.TB, to log.Log, record string, want uint64) {
	t.Helper()
	if seq, err := to.Append(t.Context(), []byte(record)); err != nil || seq != want {
		t.Fatalf("Append gave %d, %v; want %d", seq, err, want)
	}
}

type outcome struct {
	record string
	err    error
}

// await reads one record in the background.
func await(t *testing.T, from log.Log, seq uint64) <-chan outcome {
	done := make(chan outcome, 1)
	go func() {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		r := from.Read(seq)
		defer r.Close()
		_, record, err := r.Next(ctx)
		done <- outcome{string(record), err}
	}()
	return done
}

func TestFakeBrokers(t *testing.T) {
	t.Parallel()
	_, broker := fakeCluster(t, 3)
	runOn(t, broker)
}

// runOn runs what needs no control over the brokers.
func runOn(t *testing.T, broker string) {
	for name, check := range map[string]func(*testing.T, string){
		"contract":        keepsContract,
		"opening":         opensOnlyTheRightTopic,
		"two nodes":       sharesAmongNodes,
		"long records":    storesLongRecords,
		"foreign records": refusesForeignRecords,
		"deletion":        func(t *testing.T, broker string) { stopsForGood(t, broker, false) },
		"recreation":      func(t *testing.T, broker string) { stopsForGood(t, broker, true) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			check(t, broker)
		})
	}
}

func keepsContract(t *testing.T, broker string) {
	logtest.Run(t, func(t *testing.T) logtest.Opener {
		config := configFor(broker, 2)
		return func() (log.Log, error) {
			opened := open(t, config)
			config.ID = opened.ID()
			return opened.Log(1), nil
		}
	})
}

func opensOnlyTheRightTopic(t *testing.T, broker string) {
	config := configFor(broker, 2)
	created := open(t, config).(*topic)
	if risks := created.risks(t.Context(), wantedReplicas, false); slices.ContainsFunc(risks, func(r string) bool { return !strings.HasPrefix(r, "min.insync") }) {
		t.Errorf("the topic was created with risks: %q", risks)
	}
	if adopted := open(t, config); adopted.ID() != created.ID() {
		t.Errorf("the topic's id was %s and is %s", created.ID(), adopted.ID())
	}
	wider := configFor(broker+"/"+config.DefaultTopic, 3)
	_, err := Open(t.Context(), wider)
	wantError(t, err, sqlerr.ObjectNotInPrerequisiteState, "has 2 partitions")
	config.ID = "another"
	_, err = Open(t.Context(), config)
	wantError(t, err, sqlerr.DataCorrupted, "recreated")
	config.DefaultTopic += ".absent"
	_, err = Open(t.Context(), config)
	wantError(t, err, sqlerr.DataCorrupted, "does not exist")
	_, err = Open(t.Context(), configFor(broker+"/a b", 1))
	wantError(t, err, sqlerr.InvalidParameterValue, "/topic")

	forgetful := kafkatest.NewTopic(t, broker, 1, "retention.ms", "60000")
	risks := open(t, configFor(broker+"/"+forgetful.Name, 1)).(*topic).risks(t.Context(), 1, true)
	if want := []string{"its replication factor is 1, not 3", "retention.ms is 60000, not -1"}; !slices.Equal(risks, want) {
		t.Errorf("got risks %q, want %q", risks, want)
	}
}

func sharesAmongNodes(t *testing.T, broker string) {
	config := configFor(broker, 3)
	writer, reader := open(t, config), open(t, config)
	ahead := await(t, reader.Log(0), 20)
	var all sync.WaitGroup
	for partition := range config.Partitions {
		all.Go(func() {
			for range 20 {
				seq, appendErr := writer.Log(partition).Append(t.Context(), []byte("r"))
				if ends, err := reader.Ends(t.Context()); cmp.Or(appendErr, err) != nil || ends[partition] != seq {
					t.Errorf("after record %d of partition %d (%v), Ends gave %d, %v", seq, partition, appendErr, ends, err)
					return
				}
			}
		})
	}
	all.Wait()
	if got := <-ahead; got != (outcome{"r", nil}) {
		t.Errorf("a reader that began past the end got %v", got)
	}
}

func storesLongRecords(t *testing.T, broker string) {
	config := configFor(broker, 2)
	l := open(t, config).Log(1)
	for i, size := range []int{maxInlineBytes, maxInlineBytes + 1} {
		record := strings.Repeat("x", size)
		add(t, l, record, uint64(i+1))
		if got := <-await(t, l, uint64(i+1)); got != (outcome{record, nil}) {
			t.Fatalf("a record of %d bytes came back with %d, %v", size, len(got.record), got.err)
		}
	}
	large := config.Stores[1]
	names, err := large.List(t.Context(), "")
	if err != nil || len(names) != 1 {
		t.Fatalf("the store holds %q, %v; want one object", names, err)
	}
	must(t, large.Delete(t.Context(), names[0]))
	wantError(t, (<-await(t, l, 2)).err, sqlerr.DataCorrupted, "missing from the store")
	w, err := large.Create(t.Context(), names[0])
	must(t, err)
	_, err = w.Write(bytes.Repeat([]byte("y"), maxInlineBytes+1))
	must(t, errors.Join(err, w.Commit()))
	wantError(t, (<-await(t, l, 2)).err, sqlerr.DataCorrupted, "checksum")
}

func refusesForeignRecords(t *testing.T, broker string) {
	shared := kafkatest.NewTopic(t, broker, 1)
	shared.Produce(&kgo.Record{Key: []byte("user-7"), Value: []byte("{}")})
	l := open(t, configFor(broker+"/"+shared.Name, 1)).Log(0)
	wantError(t, (<-await(t, l, 1)).err, sqlerr.DataCorrupted, "another program")
}

func stopsForGood(t *testing.T, broker string, recreate bool) {
	doomed := kafkatest.NewTopic(t, broker, 1)
	config := configFor(broker+"/"+doomed.Name, 1)
	busy, idle := open(t, config), open(t, config)
	add(t, busy.Log(0), "old", 1)
	waiting := await(t, busy.Log(0), 2)
	if recreate {
		doomed.Recreate(1)
	} else {
		_, err := doomed.Admin.DeleteTopic(t.Context(), doomed.Name)
		must(t, err)
	}
	kafkatest.Eventually(t, func() error { // the broker hears of it after the answer
		if found, err := idle.(*topic).describe(t.Context()); found.id.String() == idle.ID() || recreate && err != nil {
			return errors.New("the broker has not caught up")
		}
		return nil
	})
	if recreate {
		doomed.Produce(kafkatest.Values(0, "new", "new")...)
	}
	for _, node := range []log.Topic{idle, busy} {
		_, err := node.Log(0).Append(t.Context(), []byte("late"))
		wantError(t, err, sqlerr.DataCorrupted, doomed.Name)
		_, err = node.Ends(t.Context())
		wantError(t, err, sqlerr.DataCorrupted, doomed.Name)
	}
	wantError(t, (<-waiting).err, sqlerr.DataCorrupted, doomed.Name)
}

func TestEndThatWentBack(t *testing.T) {
	t.Parallel()
	_, broker := fakeCluster(t, 1)
	config := configFor(broker, 1)
	appending, asking := open(t, config), open(t, config)
	for _, node := range []log.Topic{appending, asking} {
		node.Log(0).(*partition).see(5)
	}
	_, err := asking.Ends(t.Context())
	wantError(t, err, sqlerr.DataCorrupted, "from 5 to 0")
	_, err = appending.Log(0).Append(t.Context(), nil)
	wantError(t, err, sqlerr.DataCorrupted, "from 5 to 0")
}

func TestOutage(t *testing.T) {
	t.Parallel()
	cluster, broker := fakeCluster(t, 1)
	var down atomic.Bool
	cluster.Control(func(kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		return nil, errors.New("down"), down.Load()
	})
	opened := open(t, configFor(broker, 2))
	add(t, opened.Log(0), "before", 1)
	down.Store(true)
	waiting := await(t, opened.Log(1), 1)

	brief, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := opened.Log(0).Append(brief, []byte("in doubt")); !errors.Is(err, log.ErrUnknownOutcome) {
		t.Errorf("an append that was under way gave %v", err)
	}
	_, err := opened.Ends(t.Context())
	wantError(t, err, sqlerr.ConnectionFailure, "Kafka")
	_, err = opened.Log(1).Append(t.Context(), []byte("refused"))
	if wantError(t, err, sqlerr.ConnectionFailure, "Kafka"); errors.Is(err, log.ErrUnknownOutcome) {
		t.Error("an append was sent to brokers that were known to be down")
	}

	down.Store(false)
	add(t, opened.Log(1), "after", 1)
	if got := <-waiting; got != (outcome{"after", nil}) {
		t.Errorf("the reader that waited got %v", got)
	}
}

// A flakyStore fails every other Open.
type flakyStore struct {
	store.Store
	opens atomic.Int64
}

func (s *flakyStore) Open(ctx context.Context, name string) ([]byte, func(), error) {
	if s.opens.Add(1)%2 == 1 {
		return nil, nil, sqlerr.New(sqlerr.IOError, "the store is down")
	}
	return s.Store.Open(ctx, name)
}

func TestReaderWaitsForStore(t *testing.T) {
	t.Parallel()
	_, broker := fakeCluster(t, 1)
	config := configFor(broker, 1)
	config.Stores[0] = &flakyStore{Store: config.Stores[0]}
	l, record := open(t, config).Log(0), strings.Repeat("x", 1<<20)
	add(t, l, record, 1)
	if got := <-await(t, l, 1); got != (outcome{record, nil}) {
		t.Errorf("got %d bytes, %v", len(got.record), got.err)
	}
}

func TestANewerPointerIsRefusedByName(t *testing.T) {
	t.Parallel()
	_, broker := fakeCluster(t, 1)
	shared := kafkatest.NewTopic(t, broker, 1)
	shared.Produce(&kgo.Record{Key: []byte("pointer/2")})
	l := open(t, configFor(broker+"/"+shared.Name, 1)).Log(0)
	wantError(t, (<-await(t, l, 1)).err, sqlerr.FeatureNotSupported, shared.Name+`" has format version 2`)
}

func TestFrozenPointer(t *testing.T) {
	p := &partition{large: storetest.NewMemory()}
	w, err := p.large.Create(t.Context(), "a.record")
	must(t, err)
	_, err = w.Write([]byte("123456789"))
	must(t, errors.Join(err, w.Commit()))
	message := &kgo.Record{Key: []byte("pointer/1"), Value: []byte(`{"object":"a.record","bytes":9,"crc32c":3808858755}`)}
	if record, err := p.decode(t.Context(), message); err != nil || string(record) != "123456789" {
		t.Errorf("got %q, %v", record, err)
	}
}
