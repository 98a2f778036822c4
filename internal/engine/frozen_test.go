package engine_test

import (
	"archive/zip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"net/netip"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/clustertest"
	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/log"
	"github.com/millrace-db/millrace/internal/registry"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/stream/streamtest"
	"github.com/millrace-db/millrace/internal/udf"
	"github.com/millrace-db/millrace/internal/vfs"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

// Each folder here is what some build stored, and is never changed: see docs/compatibility.md. What this file hands to the
// samples (their clock, topic, function and upload) is part of them, and may only be added to.
const frozenFolder = "testdata/frozen"

// A sample is one database in three forms: under db/ a directory that crashed, under backups/ a backup, and under
// cluster/ what a cluster's services held.
type sample struct {
	files   map[string][]byte
	answers string // a script that reads, writes and reads again
}

// handouts are what a database had given to its clients. A backup keeps none of them.
type handouts struct {
	Answers  string // from its snapshots and scan tokens
	Position string // in the feed of orders
	Changes  string // after it
	Bearer   string // ann's token
}

// services are what a cluster keeps besides its objects.
type services struct {
	TopicID  string
	Records  [][][]byte // by partition
	Keys     map[string][]byte
	Revision int64
}

var sampleTime = time.Date(2026, 6, 20, 12, 0, 0, 0, time.UTC)

type mean struct {
	Sum  float64
	Seen []string
	Last time.Time
}

var sampleMean = udf.NewAggregate("sample_mean", udf.Steps[mean, int32, float64]{
	Add: func(s *mean, n int32) error {
		s.Sum, s.Seen, s.Last = s.Sum+float64(n), append(s.Seen, fmt.Sprint(n)), sampleTime
		return nil
	},
	Merge:  func(s, other *mean) error { s.Sum, s.Seen = s.Sum+other.Sum, append(s.Seen, other.Seen...); return nil },
	Result: func(s *mean) (float64, error) { return s.Sum / float64(max(len(s.Seen), 1)), nil },
})

// produceSample sends upserts, partial ones, deletes, rejects and markers.
func produceSample(b *streamtest.Broker, from, to int) {
	for i := from; i < to; i++ {
		switch i % 10 {
		case 3:
			b.Change(func() { b.Push(0, fmt.Appendf(nil, `{"id":%d}`, i-1), nil) })
		case 5:
			b.Produce(0, fmt.Sprintf(`{"id":%d,"n":%d}`, i-1, -i))
		case 7:
			b.Produce(0, `{"id":"bad"}`)
		case 9:
			b.Produce(0, streamtest.Marker)
		default:
			b.Produce(0, fmt.Sprintf(`{"id":%d,"n":%d,"note":"m%d"}`, i, i, i))
		}
	}
}

const sampleMessages = 30

func sampleOptions(messages int) engine.Options {
	b := streamtest.NewBroker(2)
	b.Produce(1, `{"id":100,"n":5}`, `{"id":100,"n":1}`, `{"id":101,"n":1,"at":"2000-01-01"}`)
	produceSample(b, 0, messages)
	return engine.Options{Streams: b, Functions: []udf.Function{sampleMean}, BulkRows: 100, Clock: func() time.Time { return sampleTime }}
}

func uploadOnce(c *client) (loaded *engine.Loaded, repeated bool) {
	c.tb.Helper()
	const rows = "n\n41\n42\n"
	loaded, repeated, err := c.Upload(context.Background(), engine.Upload{
		Table: "notes", Data: ingest.InputOf("rows.csv", strings.NewReader(rows), int64(len(rows))), RequestID: "upload", Fingerprint: "same",
	})
	must(c.tb, err)
	return loaded, repeated
}

// changesFrom describes the feed of orders, and returns the position at its end.
func changesFrom(c *client, from string) (changes, position string) {
	c.tb.Helper()
	reader, err := c.Changes(context.Background(), "orders", from, false)
	must(c.tb, err)
	var events []string
	for {
		page, err := reader.Read(context.Background())
		must(c.tb, err)
		if len(page.Events) == 0 {
			slices.Sort(events)
			return strings.Join(events, "; "), string(page.AppendPosition(nil, 0))
		}
		for i, event := range page.Events {
			cells := strings.Split(c.print(page.Rows, i), "|")
			events = append(events, fmt.Sprint(event.Kind, cells[:3]))
		}
	}
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func readSamples(t *testing.T) map[string]sample {
	t.Helper()
	folders, err := os.ReadDir(frozenFolder)
	must(t, err)
	samples := map[string]sample{}
	for _, folder := range folders {
		answers, err := os.ReadFile(filepath.Join(frozenFolder, folder.Name(), "answers.txt"))
		must(t, err)
		archive, err := zip.OpenReader(filepath.Join(frozenFolder, folder.Name(), "files.zip"))
		must(t, err)
		s := sample{files: map[string][]byte{}, answers: string(answers)}
		for _, f := range archive.File {
			s.files[f.Name], err = fs.ReadFile(archive, f.Name)
			must(t, err)
		}
		must(t, archive.Close())
		samples[folder.Name()] = s
	}
	return samples
}

// diskOf returns a disk with the given files, whose paths start at its root.
func diskOf(t *testing.T, files map[string][]byte) *faultfs.FS {
	t.Helper()
	disk := faultfs.New(1)
	for name, data := range files {
		name = path.Join("/", name)
		must(t, disk.MakeDir(path.Dir(name)))
		file, err := disk.Create(name)
		must(t, err)
		_, err = file.WriteAt(data, 0)
		must(t, errors.Join(err, file.Sync(), file.Close(), disk.SyncDir(path.Dir(name))))
	}
	return disk
}

// filesOf is the reverse, for one folder.
func filesOf(t *testing.T, disk vfs.FS, folder string) map[string][]byte {
	t.Helper()
	files := map[string][]byte{}
	for _, name := range filesUnder(disk, folder) {
		data, release, err := disk.Map(name)
		must(t, err)
		files[name[1:]] = slices.Clone(data)
		release()
	}
	return files
}

type namedTopic struct {
	log.Topic
	id string
}

func (t namedTopic) ID() string { return t.id }

// clusterOf puts back what a cluster's services held.
func (s sample) clusterOf(t *testing.T, change func(*services)) *clustertest.Cluster {
	t.Helper()
	var held services
	must(t, json.Unmarshal(s.files["cluster/services.json"], &held))
	change(&held)
	c, ctx := clustertest.New(t, len(held.Records)-1, sampleOptions(sampleMessages)), t.Context()
	c.Topic = namedTopic{c.Topic, held.TopicID}
	for shard, records := range held.Records {
		for _, record := range records {
			_, err := c.Topic.Log(shard).Append(ctx, record)
			must(t, err)
		}
		for name, data := range s.files {
			if object, ok := strings.CutPrefix(name, fmt.Sprintf("cluster/%d/", shard)); ok {
				w, err := c.Config.Store(shard).Create(ctx, object)
				must(t, err)
				_, err = w.Write(data)
				must(t, errors.Join(err, w.Commit()))
			}
		}
	}
	put := map[string]string{}
	for key, value := range held.Keys {
		put[key] = string(value)
	}
	for range held.Revision {
		_, err := c.Config.Registry.Commit(ctx, registry.Transaction{Put: put})
		must(t, err)
	}
	return c
}

func (s sample) checkHandouts(t *testing.T, db *engine.DB, name string) {
	t.Helper()
	var given handouts
	must(t, json.Unmarshal(s.files[name], &given))
	c := connect(t, db)
	c.play(given.Answers)
	if changes, _ := changesFrom(c, given.Position); changes != given.Changes {
		t.Errorf("the feed gives %s, want %s", changes, given.Changes)
	}
	_, err := db.Logins().Bearer(given.Bearer)
	must(t, err)
}

func (s sample) checkAnswers(t *testing.T, db *engine.DB) {
	t.Helper()
	_, err := db.Logins().Password(netip.Addr{}, "ann", "secret")
	must(t, err)
	c := connect(t, db)
	if loaded, repeated := uploadOnce(c); !repeated || loaded.Rows != 2 {
		t.Errorf("an upload that was repeated gave %+v, %v", loaded, repeated)
	}
	c.sending("7\n8\n9\n", copyOnce+" => COPY 3")
	c.play(s.answers)
}

func TestFrozenDataOpens(t *testing.T) {
	for name, s := range readSamples(t) {
		t.Run(name+"/directory", func(t *testing.T) {
			t.Parallel()
			opts := sampleOptions(sampleMessages)
			opts.FS = diskOf(t, s.files)
			if damaged := slices.Concat(damageIn(t, opts.FS, "/db"), damageIn(t, opts.FS, backups)); len(damaged) > 0 {
				t.Errorf("a check finds fault with %v", damaged)
			}
			db := open(t, "/db", opts)
			s.checkHandouts(t, db, "db.json")
			s.checkAnswers(t, db)
		})
		t.Run(name+"/backup", func(t *testing.T) {
			t.Parallel()
			opts := sampleOptions(sampleMessages)
			opts.Shards = 1
			s.checkAnswers(t, restore(t, diskOf(t, s.files), "", opts))
		})
		t.Run(name+"/cluster", func(t *testing.T) {
			t.Parallel()
			db := s.clusterOf(t, func(*services) {}).Start(1)[0]
			s.checkHandouts(t, db, "cluster.json")
			s.checkAnswers(t, db)
		})
	}
}

func TestANewerClusterIsRefused(t *testing.T) {
	samples := readSamples(t)
	c := samples[slices.Min(slices.Collect(maps.Keys(samples)))].clusterOf(t, func(held *services) {
		held.Keys["settings"] = []byte(strings.Replace(string(held.Keys["settings"]), `"version":1`, `"version":99`, 1))
	})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	c.Config.Listener = listener
	_, err = engine.Join(t.Context(), c.Config, "", c.Options)
	if e := wantCode(t, err, sqlerr.FeatureNotSupported); !strings.Contains(e.Message, "format version 99") {
		t.Error(err)
	}
}
