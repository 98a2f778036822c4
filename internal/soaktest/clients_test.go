//go:build services && linux

package soaktest

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"strings"

	"github.com/millrace-db/millrace/internal/nodetest"
)

const (
	clients      = 200
	accountsEach = 20
)

// A session is a connection to either door.
type session interface {
	Query(ctx context.Context, script string) ([][]string, error)
	Close(ctx context.Context) error
}

// A client behaves well, apart from how it leaves. It alone writes its accounts, so it knows what they hold.
type client struct {
	*soak
	number   int
	random   *rand.Rand
	session  session
	balances map[int]int
}

func (s *soak) newClient(number int) *client {
	return &client{soak: s, number: number, random: rand.New(rand.NewPCG(*seed, uint64(1+number))), balances: map[int]int{}}
}

func (c *client) anAccount() int { return c.number*accountsEach + c.random.IntN(accountsEach) }

func (c *client) exec(ctx context.Context, format string, args ...any) error {
	_, err := c.session.Query(ctx, fmt.Sprintf(format, args...))
	return err
}

func (c *client) step(ctx context.Context) error {
	switch dice := c.random.IntN(100); {
	case c.session == nil:
		return c.arrive(ctx)
	case dice < 3:
		return c.leave(ctx)
	case dice < 55:
		return c.record.time("look-up", func() error { return c.lookUp(ctx) })
	case dice < 70:
		return c.record.time("dashboard", func() error { return c.dashboard(ctx) })
	default:
		return c.record.time("write", func() error { return c.write(ctx) })
	}
}

// arrive gives some sessions things that they never put away.
func (c *client) arrive(ctx context.Context) error {
	if c.number%4 == 0 {
		c.session = c.server.dialHTTP()
		return nil
	}
	session, err := c.server.connect(ctx, fmt.Sprintf("application_name=client%d", c.random.Int()))
	if err != nil {
		return err
	}
	if c.session = session; c.random.IntN(10) > 0 {
		return nil
	}
	return c.exec(ctx, `CREATE TEMP TABLE mine AS SELECT * FROM accounts WHERE id < 100; PREPARE one AS SELECT * FROM orders WHERE id = $1;
		DECLARE kept CURSOR WITH HOLD FOR SELECT * FROM orders WHERE card < 100; FETCH 5 FROM kept`)
}

// leave hangs up in the middle of a transaction half of the time.
func (c *client) leave(ctx context.Context) error {
	defer func() { c.session = nil }()
	if wire, ok := c.session.(nodetest.Session); ok && c.random.IntN(2) == 0 {
		defer wire.Conn().Close()
		return c.exec(ctx, "BEGIN; INSERT INTO accounts VALUES (%d, -1); DECLARE c CURSOR FOR SELECT * FROM orders; FETCH 5 FROM c", c.anAccount())
	}
	return c.session.Close(ctx)
}

func (c *client) lookUp(ctx context.Context) error {
	id := c.anAccount()
	got, err := c.session.Query(ctx, fmt.Sprintf("SELECT balance FROM accounts WHERE id = %d", id))
	if err != nil {
		return err
	}
	var want [][]string
	if balance, ok := c.balances[id]; ok {
		want = append(want, row(balance))
	}
	return compare(fmt.Sprint("account ", id), got, want)
}

func (c *client) dashboard(ctx context.Context) error {
	switch c.random.IntN(4) {
	case 0:
		return c.exec(ctx, "SELECT region, orders, cents FROM by_region ORDER BY cents DESC LIMIT 5")
	case 1:
		return c.exec(ctx, "SELECT * FROM by_second ORDER BY second DESC LIMIT 10")
	case 2:
		return c.exec(ctx, "SELECT page, sum(bytes) FROM events WHERE at > now() - interval '5 seconds' GROUP BY 1 ORDER BY 2 DESC LIMIT 5")
	default:
		return c.exec(ctx, "SELECT * FROM orders WHERE card = %d", c.random.IntN(cards))
	}
}

func (c *client) write(ctx context.Context) error {
	id, amount := c.anAccount(), c.random.IntN(1000)
	switch c.random.IntN(5) {
	case 0:
		delete(c.balances, id)
		return c.exec(ctx, "DELETE FROM accounts WHERE id = %d", id)
	case 1:
		other := c.anAccount()
		c.balances[other] = 0
		if _, ok := c.balances[id]; ok {
			c.balances[id] += amount
		}
		return c.exec(ctx, "BEGIN; INSERT INTO accounts VALUES (%d, 0); UPDATE accounts SET balance = balance + %d WHERE id = %d; COMMIT", other, amount, id)
	case 2:
		c.balances[id] = amount
		return c.load(ctx, fmt.Sprintf("id,balance\n%d,%d\n", id, amount))
	default:
		c.balances[id] = amount
		return c.exec(ctx, "INSERT INTO accounts VALUES (%d, %d)", id, amount)
	}
}

func (c *client) load(ctx context.Context, csv string) (err error) {
	switch session := c.session.(type) {
	case httpSession:
		_, err = session.call(ctx, http.MethodPost, "/v1/tables/accounts/rows?format=csv", csv)
	case nodetest.Session:
		_, err = session.CopyFrom(ctx, strings.NewReader(csv), "COPY accounts FROM STDIN (FORMAT csv, HEADER)")
	}
	return err
}

// accountAnswers returns queries, with the rows that the clients' writes must have left.
func accountAnswers(all []*client) map[string][][]string {
	balances := map[int]int{}
	for _, c := range all {
		maps.Copy(balances, c.balances)
	}
	var rows [][]string
	total := 0
	for id := range clients * accountsEach {
		if balance, ok := balances[id]; ok {
			rows, total = append(rows, row(id, balance)), total+balance
		}
	}
	return map[string][][]string{
		"SELECT * FROM accounts ORDER BY id": rows,
		"SELECT * FROM all_accounts":         {row(len(rows), total)},
	}
}
