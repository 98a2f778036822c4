package sqltest

import (
	"context"
	"io"
	"os"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/clustertest"
	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(400) // the heap is small, and all the rest is garbage
	m.Run()
}

// A mode is a way of running a file that must not change any answer.
type mode struct {
	name     string
	options  engine.Options
	portable bool
	nodes    int                   // of a cluster, or 0
	short    bool                  // also runs with -short
	after    func(*instance) error // follows each statement that leaves no transaction open
}

var modes = []mode{
	{name: "plain", short: true},
	{name: "checkpoint", after: command("CHECKPOINT")},
	{name: "vacuum", after: command("VACUUM")},
	{name: "restart", after: (*instance).resume},
	{name: "small-batches", options: engine.Options{BatchRows: 3}},
	{name: "small-segments", options: engine.Options{FlushBytes: 200, SegmentRows: 3000}},
	{name: "portable", short: true, portable: true, after: command("CHECKPOINT")},
	{name: "unoptimized", options: engine.Options{NoOptimizer: true}},
	{name: "serialized", options: engine.Options{SerializePlans: true}},
	{name: "sharded", options: engine.Options{Shards: 4}},
	{name: "bulk", options: engine.Options{BulkRows: 1}},
	{name: "cluster", nodes: 3, options: engine.Options{Shards: 4, BulkRows: 20}},
	{name: "mixed", short: true, after: (*instance).resume, options: engine.Options{
		Shards: 4, BulkRows: 3, FlushBytes: 200, SegmentRows: 3000, BatchRows: 100, SerializePlans: true,
	}},
}

func TestSQL(t *testing.T) {
	for _, m := range modes {
		t.Run(m.name, func(t *testing.T) {
			if testing.Short() && !m.short {
				t.Skip("left out by -short")
			}
			if m.portable {
				t.Cleanup(kernel.UsePortable())
			}
			eachFile(t, func(t *testing.T, file *File) {
				for _, failure := range m.check(t, file) {
					t.Errorf("in mode %s, %v", m.name, failure)
				}
			})
		})
	}
}

// check runs a file. A cluster refuses to move a row to another shard, so a file that is right until it does that runs
// again on a cluster of one shard.
func (m mode) check(t *testing.T, file *File) []error {
	db := openInstance(t, m)
	failures := file.Check(db)
	db.close()
	if m.nodes > 0 && m.options.Shards > 1 && failures != nil && movesKey(failures[0]) {
		m.options.Shards = 1
		return m.check(t, file)
	}
	return failures
}

func movesKey(err error) bool {
	return err != nil && strings.Contains(err.Error(), "changing a key to one of another shard")
}

// An instance is a Millrace database on a disk in memory.
type instance struct {
	mode
	t        *testing.T
	disk     *faultfs.FS
	cluster  *clustertest.Cluster // or nil
	db       *engine.DB
	session  *engine.Session
	input    string
	settings []string // the SET and RESET statements of the session
}

func openInstance(t *testing.T, m mode) *instance {
	in := &instance{mode: m, t: t, disk: faultfs.New(1)}
	files, err := os.OpenRoot("testdata/files")
	must(t, err)
	t.Cleanup(func() { must(t, files.Close()) })
	in.options.Files.Root = files
	if m.nodes > 0 {
		in.cluster = clustertest.New(t, m.options.Shards, in.options)
	}
	must(t, in.open())
	return in
}

func (*instance) Dialect() Dialect { return Millrace }

func (in *instance) open() (err error) {
	in.options.FS = in.disk
	if in.cluster != nil {
		in.db = in.cluster.Start(in.nodes)[0]
	} else if in.db, err = engine.Open("/data", in.options); err != nil {
		return err
	}
	in.session, err = in.db.NewSession(engine.Client{
		CopyIn: func(context.Context, int, bool) (io.Reader, error) { return strings.NewReader(in.input), nil },
	})
	return err
}

func (in *instance) close() {
	if in.db == nil {
		return
	}
	in.session.Close()
	must(in.t, in.db.Close())
	if n := in.disk.Handles(); n > 0 {
		in.t.Errorf("%d files or mappings outlived the database", n)
	}
}

// Restart cuts the power, so that only what was synced is sure to survive.
func (in *instance) Restart() error {
	in.session.Close()
	if in.cluster != nil { // its nodes never flush when they stop
		in.cluster.Close()
	}
	in.db.Crash()
	in.disk, in.settings = in.disk.Reboot(), nil
	return in.open()
}

// resume restarts, and gives the new session the settings of the old one.
func (in *instance) resume() error {
	settings := in.settings
	if err := in.Restart(); err != nil {
		return err
	}
	in.settings = settings
	return command(strings.Join(settings, ";"))(in)
}

func command(sql string) func(*instance) error {
	return func(in *instance) error {
		_, err := in.execute(sql)
		return err
	}
}

func (in *instance) Run(script, input string) (Result, error) {
	in.input = input
	result, err := in.execute(script)
	if err == nil && (result.Tag == "SET" || result.Tag == "RESET") {
		in.settings = append(in.settings, script)
	}
	if in.after != nil && !strings.HasPrefix(script, "SELECT") && in.session.Status() == engine.Idle {
		if err := in.after(in); err != nil {
			in.t.Fatalf("in mode %s, after\n%s\n%v", in.name, script, err)
		}
	}
	return result, err
}

func (in *instance) execute(script string) (last Result, err error) {
	err = in.session.Run(context.Background(), script, func(result *engine.Result) (err error) {
		last, err = in.read(result)
		return err
	})
	return last, err
}

func (in *instance) read(result *engine.Result) (out Result, err error) {
	var printers []format.Printer
	for _, column := range result.Columns {
		out.Types = append(out.Types, column.Type.ShortName())
		printers = append(printers, format.TextPrinter(column.Type, in.session.Zone()))
	}
	for {
		batch, err := result.Next()
		if batch == nil || err != nil {
			out.Tag = result.Tag()
			return out, err
		}
		for row := range batch.Len {
			values := make([][]byte, len(printers))
			for i, printer := range printers {
				if v := batch.Cols[i]; !v.IsNull(row) {
					values[i] = printer([]byte{}, v, row)
				}
			}
			out.AddRow(values)
		}
	}
}
