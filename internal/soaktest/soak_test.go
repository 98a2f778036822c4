//go:build services && linux

package soaktest

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-db/millrace/internal/kafkatest"
	"github.com/millrace-db/millrace/internal/nodetest"
)

var (
	duration   = flag.Duration("for", 3*time.Second, "how long to soak; trends are judged from 5 minutes up")
	seed       = flag.Uint64("seed", 1, "of the clients' and the streams' choices")
	noTimeouts = flag.Bool("no-timeouts", false, "let abandoned sessions stay for ever, which must fail the run")
)

const (
	// shortestJudged leaves a warm-up that outlasts HTTP's fixed timeouts and a few checkpoints.
	shortestJudged = 5 * time.Minute
	// patience bounds every request.
	patience = time.Minute
)

const accountsTable = "CREATE TABLE accounts (id bigint PRIMARY KEY, balance bigint)"

// schema takes the broker, and for how long things are kept.
const schema = accountsTable + `;
	CREATE MATERIALIZED VIEW all_accounts AS SELECT count(*), sum(balance) FROM accounts;

	CREATE TABLE orders (id bigint PRIMARY KEY, rev bigint, region int, card int, cents int, note text)
		WITH (version_column = 'rev', tombstone_ttl = '%[2]s', changes = '%[2]s');
	CREATE INDEX ON orders (card);
	CREATE MATERIALIZED VIEW by_region AS SELECT region, count(*) AS orders, sum(cents) AS cents FROM orders GROUP BY 1;
	CREATE MATERIALIZED VIEW dearest AS SELECT region, max(cents) FROM orders GROUP BY 1;
	CREATE SUBSCRIPTION orders CONNECTION 'kafka://%[1]s' PUBLICATION orders WITH (target = 'orders', columns = 'rev = @offset');

	CREATE TABLE events (at timestamptz DEFAULT now(), page text, bytes int) WITH (time_column = 'at', retention = '%[2]s');
	CREATE MATERIALIZED VIEW all_events AS SELECT count(*), sum(bytes) FROM events;
	CREATE MATERIALIZED VIEW by_second WITH (retention = '%[2]s') AS
		SELECT date_trunc('second', at) AS second, count(*), approx_count_distinct(page) FROM events GROUP BY 1;
	CREATE SUBSCRIPTION events CONNECTION 'kafka://%[1]s' PUBLICATION events WITH (target = 'events')`

const catchUp = "CALL millrace.wait_for_subscription('orders'); CALL millrace.wait_for_subscription('events')"

type soak struct {
	t        *testing.T
	server   *server
	record   *record
	lifetime time.Duration // of whatever is abandoned

	running   context.Context
	work      sync.WaitGroup
	failures  atomic.Int32
	abandoned []net.Conn
}

func TestSoak(t *testing.T) {
	program, streams := nodetest.Build(t), startStreams(t)
	s := &soak{t: t, server: startServer(t, program), lifetime: max(*duration/30, time.Second)}
	kept := max(s.lifetime, 20*time.Second) // so that nothing expires on its way in
	must(t, s.server.exec(fmt.Sprintf(schema, streams.broker, fmt.Sprint(kept.Seconds(), " seconds"))))
	must(t, s.server.exec(catchUp))
	before, err := s.server.figures()
	must(t, err)
	t.Logf("the server answers HTTP at %s", s.server.http)

	s.record = &record{start: time.Now(), period: *duration / periods, values: map[string]*[periods][]float64{}}
	var stop context.CancelFunc
	s.running, stop = context.WithTimeout(t.Context(), *duration)
	defer s.work.Wait()
	defer stop()
	all := s.startLoad(streams)
	s.startSampling(before)
	for s.running.Err() == nil {
		s.probeControl(program)
	}
	s.work.Wait()

	table, faults := s.record.judge()
	t.Logf("%d messages to each topic, %d abandoned connections:\n%s", streams.events, len(s.abandoned), table)
	if err := errors.Join(faults...); err != nil && *duration >= shortestJudged {
		t.Error(err)
	}
	answers := streams.answers()
	maps.Copy(answers, accountAnswers(all))
	s.checkAnswers(answers)
	for _, c := range all {
		if c.session != nil {
			must(t, c.session.Close(t.Context()))
		}
	}
	for _, socket := range s.abandoned {
		must(t, socket.Close())
	}
	s.checkRest(before)
}

// every repeats a step until the run ends, which never interrupts one. It keeps its pace, but does not catch up.
func (s *soak) every(pace time.Duration, step func(context.Context) error) {
	s.work.Go(func() {
		for wait := rand.N(min(pace, *duration/2)); ; {
			select {
			case <-s.running.Done():
				return
			case <-time.After(wait):
			}
			start := time.Now()
			s.try(step)
			wait = pace - time.Since(start)
		}
	})
}

// try fails the test but goes on, since the trends of a long run are still worth having.
func (s *soak) try(step func(context.Context) error) {
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	if err := step(ctx); err != nil && s.failures.Add(1) <= 20 {
		s.t.Errorf("after %v: %v", time.Since(s.record.start).Round(time.Second), err)
	}
}

func (s *soak) startLoad(streams *streams) (all []*client) {
	s.every(200*time.Millisecond, streams.produce)
	for number := range clients {
		all = append(all, s.newClient(number))
		s.every(min(2*time.Second, *duration/5), all[number].step)
	}
	for range 4 {
		s.every(time.Second, s.follow(watchPath("SELECT * FROM by_region"), "event: result"))
		s.every(time.Second, s.follow(watchPath("SELECT * FROM all_accounts"), "event: result"))
	}
	s.every(time.Second, s.follow("/v1/tables/orders/changes?from=now", `"position"`))
	s.every(10*time.Second, s.scanSnapshot)
	ways, turn := s.neglect(), 0
	s.every(min(2*time.Second, *duration/30), func(ctx context.Context) error {
		turn++
		return ways[turn%len(ways)](ctx)
	})
	return all
}

func (s *soak) startSampling(last map[string]float64) {
	lastAt := time.Now()
	s.every(min(time.Second, s.record.period), func(context.Context) error {
		figures, err := s.server.figures()
		if err != nil {
			return err
		}
		for _, resource := range resources {
			if figures[resource.figure] == 0 {
				return fmt.Errorf("the server has no %s", resource.figure)
			}
			s.record.add(resource.title, figures[resource.figure]/resource.unit)
		}
		for _, rate := range rates {
			s.record.add(rate.title, rate.scale*(figures[rate.figure]-last[rate.figure])/time.Since(lastAt).Seconds())
		}
		last, lastAt = figures, time.Now()
		return nil
	})
}

// probeControl times, for one period, a second server that is too young to have drifted. It meets the same machine.
func (s *soak) probeControl(program string) {
	control := startServer(s.t, program)
	defer control.kill()
	must(s.t, control.exec(accountsTable))
	session, err := control.connect(s.t.Context(), "")
	must(s.t, err)
	defer session.Close(s.t.Context())
	probe := func(title, sql string) {
		time.Sleep(20 * time.Millisecond)
		s.try(func(ctx context.Context) error {
			return s.record.time(title, func() error { return session.Exec(ctx, sql).Close() })
		})
	}
	for end := time.Now().Add(max(s.record.period, 3*time.Second)); time.Now().Before(end) && s.running.Err() == nil; {
		probe("control write", "INSERT INTO accounts VALUES (1, 1)")
		probe("control read", "SELECT balance FROM accounts WHERE id = 1")
	}
}

func (s *soak) checkAnswers(answers map[string][][]string) {
	must(s.t, s.server.exec(catchUp))
	for sql, want := range answers {
		got, err := s.server.query(sql)
		must(s.t, err)
		if err := compare(sql, got, want); err != nil {
			s.t.Error(err)
		}
	}
}

// checkRest finds leaks that are too slow for a trend: with its clients gone, the server must hold what it did before.
func (s *soak) checkRest(before map[string]float64) {
	time.Sleep(s.lifetime) // of the last snapshots
	var after map[string]float64
	kafkatest.Eventually(s.t, func() (err error) {
		must(s.t, s.server.exec("VACUUM"))
		snapshots, err := s.server.query("SELECT name FROM millrace.snapshots")
		must(s.t, err)
		after, err = s.server.figures()
		must(s.t, err)
		faults := []error{compare("snapshots", snapshots, nil)}
		const spare = 5 // for the background's work
		listed := after[`millrace_shard_files{shard="0"}`]
		for figure, most := range map[string]float64{
			"go_goroutines":               before["go_goroutines"] + spare,
			"files_and_sockets":           before["files_and_sockets"] + spare,
			"mapped_files":                listed,
			"files":                       listed + before["files"] + spare,
			"millrace_memory_used_bytes":  0,
			"millrace_running_statements": 0,
		} {
			if value, ok := after[figure]; !ok || value > most {
				faults = append(faults, fmt.Errorf("at rest, %s is %v and should be at most %v", figure, value, most))
			}
		}
		return errors.Join(faults...)
	})
	for _, figure := range []string{"go_goroutines", "files_and_sockets", "mapped_files", "files"} {
		s.t.Logf("%s: %v before, %v at rest", figure, before[figure], after[figure])
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func hasCode(err error, sqlstate string) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && failure.Code == sqlstate
}

func row(values ...int) (texts []string) {
	for _, value := range values {
		texts = append(texts, strconv.Itoa(value))
	}
	return texts
}

func number(text string) int {
	n, _ := strconv.Atoi(text) // a wrong sum will show
	return n
}

func compare(what string, got, want [][]string) error {
	for i := range max(len(got), len(want)) {
		if i == len(got) || i == len(want) || !slices.Equal(got[i], want[i]) {
			return fmt.Errorf("%s: row %d is %v, and should be %v", what, i+1, got[i:min(i+1, len(got))], want[i:min(i+1, len(want))])
		}
	}
	return nil
}
