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
	limit   int64
	used    atomic.Int64
	spilled atomic.Int64
}

// NewPool returns a pool of the given number of bytes.
func NewPool(limit int64) *Pool { return &Pool{limit: limit} }

// Used returns the bytes that are charged now.
func (p *Pool) Used() int64 { return p.used.Load() }

// Limit returns the most that may be charged.
func (p *Pool) Limit() int64 { return p.limit }

// Spilled returns the bytes that have gone to disk instead.
func (p *Pool) Spilled() int64 { return p.spilled.Load() }

// A Tally adds up the accounts of one statement, for others to read.
type Tally struct{ used, peak, spilled atomic.Int64 }

// Used returns the bytes that are charged now.
func (t *Tally) Used() int64 { return t.used.Load() }

// Peak returns the most that were.
func (t *Tally) Peak() int64 { return t.peak.Load() }

// Spilled returns the bytes that have gone to disk instead.
func (t *Tally) Spilled() int64 { return t.spilled.Load() }

func (t *Tally) add(more int64) {
	if t == nil || more == 0 {
		return
	}
	used := t.used.Add(more)
	for peak := t.peak.Load(); used > peak && !t.peak.CompareAndSwap(peak, used); {
		peak = t.peak.Load()
	}
}

// An Account is one query's share of a Pool. It is safe for concurrent use.
type Account struct {
	pool  *Pool
	tally *Tally
	used  atomic.Int64
}

// Open starts an account.
func (p *Pool) Open() *Account { return &Account{pool: p} }

// OpenFor starts one that also counts in a tally, unless that is nil.
func (p *Pool) OpenFor(tally *Tally) *Account { return &Account{pool: p, tally: tally} }

// NoteSpill counts bytes that were written to disk.
func (a *Account) NoteSpill(bytes int64) {
	if a.pool != nil && bytes > 0 {
		if a.pool.spilled.Add(bytes); a.tally != nil {
			a.tally.spilled.Add(bytes)
		}
	}
}

// Close gives back whatever is still charged. No Charge of the account may be used afterwards.
func (a *Account) Close() {
	if a.pool != nil {
		used := a.used.Swap(0)
		a.pool.used.Add(-used)
		a.tally.add(-used)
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
	c.account.tally.add(more)
	c.bytes = bytes
	return true
}
