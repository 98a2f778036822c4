//go:build services && linux

package sqltest

import (
	"context"
	"flag"
	"io/fs"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-db/millrace/internal/kafkatest"
	"github.com/millrace-db/millrace/internal/nodetest"
	"github.com/millrace-db/millrace/internal/servicetest"
)

var everyFile = flag.Bool("every-file", false, "run on Cassandra also the files that ask for no checkpoint")

// TestProcesses runs the files over the wire on clusters of three processes. They take turns on one, since each would need
// longer to start than to run.
func TestProcesses(t *testing.T) {
	program := nodetest.Build(t)
	for name, stores := range map[string]string{"s3": servicetest.S3(t), "cassandra": servicetest.Cassandra(t)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sharded := startProcesses(t, program, stores, 2)
			var moving []*File // those that move a row to another shard, which a cluster refuses
			must(t, filepath.WalkDir(*root, func(path string, _ fs.DirEntry, err error) error {
				if err != nil || filepath.Ext(path) != ".test" {
					return err
				}
				file, err := Load(path)
				must(t, err)
				if name == "cassandra" && !*everyFile && !flushes.MatchString(file.String()) {
					return nil
				}
				if failures := sharded.check(file); failures != nil && movesKey(failures[0]) {
					moving = append(moving, file)
				} else {
					report(t, failures)
				}
				return nil
			}))
			sharded.kill()
			single := startProcesses(t, program, stores, 1)
			for _, file := range moving {
				report(t, single.check(file))
			}
		})
	}
}

var flushes = regexp.MustCompile(`CHECKPOINT|VACUUM`)

func report(t *testing.T, failures []error) {
	for _, failure := range failures {
		t.Error(failure)
	}
}

// processes are a Database whose sessions take the nodes in turn.
type processes struct {
	postgres
	t        *testing.T
	nodes    []*nodetest.Node
	sessions int
}

func startProcesses(t *testing.T, program, stores string, shards int) *processes {
	name := nodetest.UniqueName()
	cluster := &nodetest.Cluster{Program: program, Flags: []string{
		"--etcd", servicetest.Etcd(t) + "/" + name, "--kafka", "kafka://" + kafkatest.Broker(t) + "/" + name, "--store", stores + "/" + name,
		"--kafka-sync=false", "--shards", strconv.Itoa(shards), "--min-nodes", "3", "--file-root", "testdata/files",
	}}
	for range 3 {
		cluster.Add(t, "127.0.0.1")
	}
	nodetest.Start(t, cluster.Nodes...)
	return &processes{t: t, nodes: cluster.Nodes}
}

func (*processes) Dialect() Dialect { return Millrace }

func (p *processes) connect() (err error) {
	p.sessions++
	p.conn, err = pgconn.Connect(context.Background(), p.nodes[p.sessions%len(p.nodes)].URL())
	return err
}

func (p *processes) kill() {
	for _, node := range p.nodes {
		node.Wipe(p.t)
	}
}

// Restart leaves nothing but what the services hold.
func (p *processes) Restart() error {
	p.kill()
	_ = p.conn.Conn().Close() // its server is gone
	nodetest.Start(p.t, p.nodes...)
	return p.connect()
}

// leftovers gives the statements that empty a database.
const leftovers = `
	SELECT 1, format('CALL millrace.drop_snapshot(%L, true)', name) FROM millrace.snapshots UNION ALL
	SELECT 2, format('DROP SCHEMA %I CASCADE', nspname) FROM pg_namespace WHERE nspname !~ '^(pg_|(millrace|information_schema|public)$)' UNION ALL
	SELECT 3, format('DROP %s IF EXISTS %s CASCADE', CASE relkind WHEN 'r' THEN 'TABLE' WHEN 'v' THEN 'VIEW' ELSE 'MATERIALIZED VIEW' END,
		string_agg('public.' || quote_ident(relname), ', '))
	FROM pg_class WHERE relkind IN ('r', 'v', 'm') AND relnamespace = 'public'::regnamespace GROUP BY relkind UNION ALL
	SELECT 4, format('DROP OWNED BY %I; DROP ROLE %1$I', rolname) FROM pg_roles WHERE rolname <> 'millrace' UNION ALL
	SELECT DISTINCT 5, 'TRUNCATE millrace.rejects' FROM millrace.rejects
	ORDER BY 1`

func (p *processes) check(file *File) []error {
	ctx := context.Background()
	must(p.t, p.connect())
	failures := file.Check(p)
	must(p.t, p.conn.Close(ctx))
	statements, err := p.nodes[0].Query(ctx, leftovers)
	must(p.t, err)
	var script strings.Builder
	for _, row := range statements {
		script.WriteString(row[1] + ";")
	}
	if _, err := p.nodes[0].Query(ctx, script.String()); err != nil {
		p.t.Fatalf("after %s, %s: %v", file.path, &script, err)
	}
	return failures
}
