package engine

import (
	"context"
	"slices"
	"time"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/cluster"
)

// followDefinitions starts and stops subscriptions as other nodes change them.
func (c *clustered) followDefinitions() {
	for c.db.life.Err() == nil {
		control := c.control()
		seen := control.Operation()
		c.db.subscriptions.Sync()
		woken, wake := context.WithTimeout(c.db.life, c.Lease())
		go func() {
			if control.AwaitOperation(woken, seen+1) == nil {
				wake()
			}
		}()
		select {
		case <-woken.Done():
		case <-c.changed:
		}
		wake()
	}
}

// keepUp finishes what nodes that have failed leave behind.
func (c *clustered) keepUp() {
	var suspects []int64
	for ticks := time.Tick(c.Lease() / 10); ; {
		before := c.Topology()
		select {
		case <-ticks:
		case <-c.db.life.Done():
			return
		}
		if operation, control := before.Operation(), c.control(); operation.Number > control.Operation() && control.Err() == nil {
			_ = c.finish(c.db.life, operation) // it is tried again
		}
		if before.Controller() == c.Name() {
			suspects = c.dropAbandonedSchemas(suspects)
		}
	}
}

// dropAbandonedSchemas drops the temporary schemas of processes that are gone, and were the last time. It returns those that are now.
func (c *clustered) dropAbandonedSchemas(before []int64) (gone []int64) {
	members := c.Topology().Members
	_ = c.db.dropSchemas(c.db.life, func(s catalog.Schema) bool { // it is tried again
		incarnation := sessionOf(s.Name) / sessionsPerIncarnation
		if !s.Temporary || slices.ContainsFunc(members, func(m cluster.Member) bool { return m.Incarnation == incarnation }) {
			return false
		}
		gone = append(gone, incarnation)
		return slices.Contains(before, incarnation)
	})
	return gone
}
