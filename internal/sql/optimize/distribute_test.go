package optimize

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/exec"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/vector"
)

const testShards = 4

// A cluster has a site for each shard of the test data. All but the first are reached through the wire's encoding.
type cluster struct {
	sites      []*site
	sitesAsked atomic.Int64 // by the last Reach
	received   atomic.Int64
}

type site struct {
	*cluster
	data    *database
	remote  bool
	failure error // after its rows
}

func newCluster() *cluster {
	c, all := &cluster{}, testData()
	for shard := range testShards {
		c.sites = append(c.sites, &site{cluster: c, data: &database{all.catalog, map[catalog.TableID]*vector.Batch{}}, remote: shard > 0})
	}
	for _, source := range tableQueries {
		table := all.catalog.Find(catalog.DefaultSchema, source[0])
		id, rows := table.ID, all.rows[table.ID]
		members, digests := make([][]uint32, testShards), digestsOf(rows)
		for row := range rows.Len {
			shard := row % testShards
			if table.Key != nil {
				shard = int(digests[row] >> vector.PartitionShift * testShards / 4096)
			}
			members[shard] = append(members[shard], uint32(row))
		}
		for shard, s := range c.sites {
			s.data.rows[id] = vector.NewBatch(rows.Types())
			s.data.rows[id].AppendRows(rows, members[shard])
		}
	}
	return c
}

func (c *cluster) Shards() int { return testShards }

func (c *cluster) Reach(_ context.Context, shards []int) (sites []exec.Site, _ error) {
	for shard, s := range c.sites {
		if shards == nil || slices.Contains(shards, shard) {
			sites = append(sites, s)
		}
	}
	c.sitesAsked.Store(int64(len(sites)))
	return sites, nil
}

func (s *site) Run(ctx context.Context, f *exec.Fragment, emit func(*vector.Batch) error) error {
	config := exec.Config{Source: s.data, Workers: 2}
	if !s.remote {
		return exec.RunFragment(ctx, f, config, emit)
	}
	return errors.Join(exec.ServeFragment(ctx, must(f.Encode()), nil, config, func(message []byte) error {
		s.received.Add(int64(len(message)))
		return f.Receive(message, emit)
	}), s.failure)
}

// config has no Source, so a scan outside a Gather would crash.
func (c *cluster) config() exec.Config {
	config := testData().config()
	config.Source, config.Sites = nil, c
	return config
}

var distributedQueries = []string{
	"SELECT * FROM few",
	"SELECT count(*), sum(a), avg(b), min(n), stddev(a) FROM vacant",
	"SELECT count(*), sum(cents), avg(cents), max(ord), var_pop(cents), bool_or(cents = 5), approx_count_distinct(buyer) FROM orders",
	"SELECT home, count(*) FILTER (WHERE age > 40), avg(age) FROM users GROUP BY 1 HAVING sum(age) > 1600 ORDER BY 2 DESC, 1 LIMIT 7 OFFSET 2",
	"SELECT a, count(DISTINCT b), sum(DISTINCT 6 / b) FILTER (WHERE b <> 0), count(*), array_agg(DISTINCT b ORDER BY b DESC) FROM more GROUP BY a",
	"SELECT a + 1, count(DISTINCT a + 1), sum(a + 1), count(DISTINCT (a + 1) * b) FROM more GROUP BY a + 1",
	"SELECT count(DISTINCT 1), count(*) FROM vacant",
	"SELECT count(DISTINCT id), sum(DISTINCT id), count(*) FROM accounts, few",
	"SELECT count(DISTINCT id), count(DISTINCT a) FROM accounts, few",
	"SELECT id, count(*), array_agg(a ORDER BY a) FROM accounts JOIN more ON owner = a GROUP BY id ORDER BY 2 DESC, 1 LIMIT 5",
	"SELECT home, percentile_cont(0.5) WITHIN GROUP (ORDER BY age), string_agg(usr::text, ',' ORDER BY usr) FROM users GROUP BY 1",
	"SELECT DISTINCT a, b FROM more",
	"SELECT ord FROM orders ORDER BY cents DESC, ord LIMIT 5 OFFSET 30",
	"SELECT ord FROM orders ORDER BY ord LIMIT 9223372036854775807 OFFSET 19990",
	"SELECT count(*) FROM (SELECT * FROM orders LIMIT 10 OFFSET 19995) q",
	"SELECT * FROM (SELECT home, usr, rank() OVER (PARTITION BY home ORDER BY age) r FROM users) q WHERE r <= 2",
	"SELECT id, sum(a) OVER (PARTITION BY id) FROM accounts, few",
	"SELECT a, count(*) FROM (SELECT a FROM few UNION ALL SELECT b FROM more JOIN cities ON a = city) q GROUP BY 1",
	"SELECT a FROM few UNION ALL SELECT 7 UNION ALL (SELECT a FROM more EXCEPT SELECT b FROM few)",
	"SELECT few.a, more.b FROM few LEFT JOIN more ON few.a = more.b",
	"SELECT few.a, more.b FROM few FULL JOIN more ON few.a = more.b",
	"SELECT city, count(a), count(*), sum(coalesce(a, 5)) FROM cities LEFT JOIN more ON a = city GROUP BY 1",
	"SELECT few.b, count(*), min(more.a), avg(more.b), count(DISTINCT more.b + few.a) FROM more RIGHT JOIN few USING (a) GROUP BY 1",
	"SELECT more.b, count(*), sum(more.a) FROM more FULL JOIN few ON more.a = few.b AND more.b < few.a GROUP BY 1",
	"SELECT a, a NOT IN (SELECT b FROM more), EXISTS (SELECT FROM vacant), EXISTS (SELECT FROM more) FROM few",
	"SELECT a FROM few WHERE EXISTS (SELECT FROM users WHERE home = a) AND NOT EXISTS (SELECT FROM users WHERE age = b + 81)",
	"SELECT a, (SELECT count(*) FROM more WHERE more.a > few.a), (SELECT max(usr) FROM users) FROM few",
	"SELECT a, q.usr FROM few, LATERAL (SELECT usr FROM users WHERE home = a ORDER BY usr LIMIT b + 1) q",
	"SELECT a, sum(g) FROM few, LATERAL (SELECT g FROM generate_series(1, 5) g ORDER BY g LIMIT b) q GROUP BY 1",
	"SELECT x, count(*) FROM more, unnest(ARRAY[a, b]) x GROUP BY 1",
	"WITH m AS MATERIALIZED (SELECT a FROM few) SELECT count(*) FROM more JOIN m USING (a) JOIN m n ON n.a = b",
	"WITH RECURSIVE r (n) AS (SELECT min(city) FROM cities UNION SELECT city FROM cities JOIN r ON city = n + 9) SELECT * FROM r",
	"SELECT count(*), max(current_setting('x')) FROM users WHERE home = current_setting('x')::int",
	"SELECT a FROM more WHERE current_setting('x' || b) = '7' AND a > 0",
	"SELECT CASE WHEN a > 9 THEN current_setting('unknown') END, now(), current_user FROM few",
	"SELECT owner FROM accounts WHERE id IN (3, 4) OR id = 1000",
	"SELECT count(*) FROM accounts WHERE id = NULL",
}

// These are too slow without the optimizer.
var distributedJoins = []string{
	"SELECT land, count(*), sum(cents) FROM orders JOIN users ON buyer = usr JOIN cities ON home = city GROUP BY 1",
	"SELECT home, sum(amount) FROM items JOIN orders ON of_ord = ord JOIN users ON buyer = usr WHERE cents < 9 GROUP BY 1",
	"SELECT usr, count(ord), sum(cents), count(*) FROM users LEFT JOIN orders ON buyer = usr AND cents < 500 GROUP BY 1",
	"SELECT ord, usr FROM orders JOIN users ON buyer = usr ORDER BY age, ord LIMIT 4 OFFSET 1",
}

func TestSitesGiveTheSameAnswers(t *testing.T) {
	c := newCluster()
	check := func(sql string, node plan.Node) {
		want, spread := answer(t, sql, node), Distribute(Distribute(node))
		for _, limit := range []int64{0, 1, 1 << 10} {
			config := c.config()
			config.BroadcastBytes, config.Workers = limit, 1+int(limit%3)
			if got := answerWith(t, sql, spread, config); !slices.Equal(got, want) {
				t.Fatalf("%s, broadcasting %d bytes\n%s\n got %.20v\nwant %.20v", sql, limit, explain(&plan.Query{Node: spread}), got, want)
			}
		}
	}
	for _, sql := range distributedQueries {
		check(sql, *bound(t, sql).Rows())
	}
	r, queries := rand.New(rand.NewPCG(3, 4)), slices.Concat(distributedQueries, distributedJoins)
	for range 100 {
		sql := generate(r, "query", 4)
		queries = append(queries, strings.ReplaceAll(sql, "generate_series(1, 40) g", "(SELECT city AS g FROM cities) c"))
	}
	for _, sql := range queries {
		check(sql, optimized(*bound(t, sql).Rows()))
	}
}

func distributed(t *testing.T, sql string) plan.Node {
	return Distribute(optimized(*bound(t, sql).Rows()))
}

func TestBytesGrowWithGroups(t *testing.T) {
	for _, sql := range []string{
		"SELECT amount, count(*), avg(of_ord) FROM items GROUP BY 1",
		"SELECT count(DISTINCT amount) FROM items",
		"SELECT * FROM items ORDER BY amount, of_ord LIMIT 3",
		"SELECT land, count(*) FROM items JOIN cities ON amount = city GROUP BY 1",
		"SELECT land, count(*), max(of_ord) FROM cities LEFT JOIN items ON amount = city GROUP BY 1",
		"SELECT city FROM cities WHERE city IN (SELECT amount FROM items)",
		"SELECT count(*) FROM items WHERE amount = current_setting('x')::int",
	} {
		c := newCluster()
		if answerWith(t, sql, distributed(t, sql), c.config()); c.received.Load() > 4<<10 {
			t.Errorf("%s: %d bytes came from the sites", sql, c.received.Load())
		}
	}
}

func TestOnlyShardsWithTheRowsAreAsked(t *testing.T) {
	for condition, want := range map[string]int64{
		"id = 5": 1, "id = NULL::bigint + length(current_user)": 0, "id > 5": testShards, "id = current_setting('x')::int": 1,
		"_partition BETWEEN 1024 AND 2048": 2, "_digest < 5": 1, "_digest & 2251799813685247 < 5": testShards,
	} {
		c, sql := newCluster(), "SELECT count(*) FROM accounts WHERE "+condition
		if answerWith(t, sql, distributed(t, sql), c.config()); c.sitesAsked.Load() != want {
			t.Errorf("%s: %d sites were asked, want %d", condition, c.sitesAsked.Load(), want)
		}
	}
}

func TestAFailedSiteFailsTheQuery(t *testing.T) {
	c := newCluster()
	c.sites[2].failure = errors.New("lost")
	for _, sql := range []string{"SELECT * FROM items", "SELECT count(*) FROM items JOIN few ON amount = a"} {
		if err := exec.Run(t.Context(), distributed(t, sql), c.config(), func(*vector.Batch) error { return nil }); !errors.Is(err, c.sites[2].failure) {
			t.Errorf("%s: got %v", sql, err)
		}
	}
}

func TestFiguresAddUpOverSites(t *testing.T) {
	c, sql := newCluster(), "SELECT count(*) FROM orders WHERE cents = 0"
	node, config := distributed(t, sql), c.config()
	config.Profile = &exec.Profile{Untimed: true}
	answerWith(t, sql, node, config)
	got := strings.Join(plan.Describe(&plan.Query{Node: node}, config.Profile.Describe), "\n")
	for _, want := range []string{"Gather  rows=4 sites=4 bytes=42", "Scan on orders  rows=21 examined=20000 blocks=4/4"} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in\n%s", want, got)
		}
	}
}

func TestDamagedPlansAreRefused(t *testing.T) {
	data := must(plan.Marshal(distributed(t, distributedJoins[0])))
	for n := range data {
		if _, err := plan.Unmarshal(data[:n], nil); err == nil {
			t.Fatalf("%d of %d bytes were enough", n, len(data))
		}
		damaged := slices.Clone(data)
		damaged[n] ^= 0x55
		if _, err := plan.Unmarshal(damaged, nil); err == nil && n < 4 {
			t.Errorf("the plan of another build was taken")
		}
	}
}

type share struct {
	*database
	share float64
}

func (s share) Share() float64 { return s.share }

func TestSizesCountAllShards(t *testing.T) {
	data, users := newCluster().sites[0].data, testData().catalog.Find(catalog.DefaultSchema, "users").ID
	_, sizes := Optimize(*bound(t, distributedJoins[0]).Rows(), share{data, 1.0 / testShards})
	if sizes[users] != 2000 || sizes.Outdated(testData()) {
		t.Errorf("got %v", sizes)
	}
}

func BenchmarkPlanOnTheWire(b *testing.B) {
	node := Distribute(optimized(*must(testData().bind(distributedQueries[3])).Rows()))
	for b.Loop() {
		must(plan.Unmarshal(must(plan.Marshal(node)), nil))
	}
}
