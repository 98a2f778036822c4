// Package memory shares one limit among all running queries.
//
// It counts what operators say that they hold; it allocates nothing. An operator that can spill asks with
// Try, and is refused well before the limit, which leaves room for those that cannot and must Require.
package memory

import (
	"sync/atomic"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

// A Pool is the memory of all queries. A nil Pool has no limit.
type Pool struct {
	limit int64
	used  atomic.Int64
}

// NewPool returns a pool of the given number of bytes.
func NewPool(limit int64) *Pool { return &Pool{limit: limit} }

// Used returns the bytes that are charged now.
func (p *Pool) Used() int64 { return p.used.Load() }

// An Account is one query's share of a Pool. It is safe for concurrent use.
type Account struct {
	pool *Pool
	used atomic.Int64
}

// Open starts an account.
func (p *Pool) Open() *Account { return &Account{pool: p} }

// Close gives back whatever is still charged. No Charge of the account may be used afterwards.
func (a *Account) Close() {
	if a.pool != nil {
		a.pool.used.Add(-a.used.Swap(0))
	}
}

// A Charge is the memory that one structure holds. It is for one goroutine at a time.
type Charge struct {
	account *Account
	bytes   int64
}

// Charge returns an empty charge.
func (a *Account) Charge() *Charge { return &Charge{account: a} }

// Try changes the charge to bytes, and reports false if the holder should spill instead.
func (c *Charge) Try(bytes int64) bool {
	pool := c.account.pool
	if pool == nil {
		return true
	}
	// Spilling a small structure frees little and makes many small files.
	if bytes <= pool.limit/256 {
		return c.resize(bytes, pool.limit)
	}
	return c.resize(bytes, pool.limit/2)
}

// Require changes the charge to bytes, or fails with 53200, naming what needed them.
func (c *Charge) Require(bytes int64, what string) error {
	pool := c.account.pool
	if pool == nil || c.resize(bytes, pool.limit) {
		return nil
	}
	return sqlerr.New(sqlerr.OutOfMemory, "out of memory for %s, which cannot spill to disk", what).
		WithDetail("It needs %d KiB; all queries together may use %d KiB.", bytes>>10, pool.limit>>10).
		WithHint("Narrow the query, or raise --memory-limit.")
}

// Release ends the charge.
func (c *Charge) Release() {
	if c.account.pool != nil {
		c.resize(0, 0)
	}
}

func (c *Charge) resize(bytes, ceiling int64) bool {
	pool, more := c.account.pool, bytes-c.bytes
	for more != 0 {
		used := pool.used.Load()
		if more > 0 && used+more > ceiling {
			return false
		}
		if pool.used.CompareAndSwap(used, used+more) {
			break
		}
	}
	c.account.used.Add(more)
	c.bytes = bytes
	return true
}
