package catalog

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

// ErrStale means that something was worked out from definitions that have changed since. Test for it with
// errors.Is, and work it out again.
var ErrStale = sqlerr.New(sqlerr.SerializationFailure, "could not serialize access due to a concurrent change of definitions")

// An Edit is one DDL statement's effect: whole definitions to put in, and others to take out.
type Edit struct {
	Base uint64 `json:"base"` // the Version of the catalog that it was worked out from

	// Each replaces the one of its name or id, or is new. A new id is above the catalog's LastTableID.
	Schemas []Schema `json:"schemas,omitempty"`
	Tables  []*Table `json:"tables,omitempty"`
	Views   []*View  `json:"views,omitempty"`

	DropSchemas []string  `json:"drop_schemas,omitempty"` // which the edit must leave empty
	Drop        []TableID `json:"drop,omitempty"`         // tables and views

	Subscriptions     []*Subscription  `json:"subscriptions,omitempty"` // a new id is above LastSubscriptionID
	DropSubscriptions []SubscriptionID `json:"drop_subscriptions,omitempty"`

	Users     []*User  `json:"users,omitempty"` // a new id is above LastUserID
	DropUsers []UserID `json:"drop_users,omitempty"`
}

// IsEmpty reports whether the edit names nothing.
func (e Edit) IsEmpty() bool {
	return len(e.Schemas)+len(e.Tables)+len(e.Views)+len(e.DropSchemas)+len(e.Drop)+
		len(e.Subscriptions)+len(e.DropSubscriptions)+len(e.Users)+len(e.DropUsers) == 0
}

// Apply returns the catalog after an edit, and leaves c and the edit as they were. It refuses an edit that is
// stale, uses a name twice, leaves something dangling, or alters a table so that its rows could not be read.
func (c *Catalog) Apply(e Edit) (*Catalog, error) {
	if e.Base != c.Version {
		return nil, ErrStale
	}
	next := &Catalog{Version: c.Version + 1, LastTableID: c.LastTableID, FirstBatch: c.FirstBatch}
	tables := make([]*Table, len(e.Tables))
	for i, t := range e.Tables {
		if t == nil || t.IsHidden() || c.Table(t.ID) == nil && t.ID <= c.LastTableID {
			return nil, malformed("a table has a used id")
		}
		var err error
		if tables[i], err = successor(c.Table(t.ID), *t); err != nil {
			return nil, err
		}
		if !t.ID.IsSystem() {
			next.LastTableID = max(next.LastTableID, t.ID)
		}
	}
	for _, v := range e.Views {
		if v == nil || c.View(v.ID) == nil && v.ID <= c.LastTableID {
			return nil, malformed("a view has a used id")
		}
		next.LastTableID = max(next.LastTableID, v.ID)
	}
	next.Schemas = edited(c.Schemas, e.Schemas, e.DropSchemas, Schema.key)
	next.Tables = edited(c.Tables, tables, e.Drop, (*Table).key)
	next.Views = edited(c.Views, e.Views, e.Drop, (*View).key)
	if err := c.deriveLedgers(next); err != nil {
		return nil, err
	}
	if err := c.deriveHidden(next); err != nil {
		return nil, err
	}
	if err := cmp.Or(c.editSubscriptions(e, next), c.editUsers(e, next)); err != nil {
		return nil, err
	}
	if err := next.checkReferences(); err != nil {
		return nil, err
	}
	return next, nil
}

func edited[T any, K cmp.Ordered](sorted, put []T, drop []K, key func(T) K) []T {
	sorted, drop = slices.Clone(sorted), slices.Sorted(slices.Values(drop))
	for _, x := range put {
		if i, found := search(sorted, key(x), key); found {
			sorted[i] = x
		} else {
			sorted = slices.Insert(sorted, i, x)
		}
	}
	return slices.DeleteFunc(sorted, func(x T) bool {
		_, dropped := slices.BinarySearch(drop, key(x))
		return dropped
	})
}

// EditTo returns the edit that made next of c, which is one Version behind it.
func (c *Catalog) EditTo(next *Catalog) Edit {
	e := Edit{Base: c.Version}
	var views []TableID
	e.Schemas, e.DropSchemas = difference(c.Schemas, next.Schemas, Schema.key)
	e.Tables, e.Drop = difference(c.Named(), next.Named(), (*Table).key)
	e.Views, views = difference(c.Views, next.Views, (*View).key)
	e.Drop = append(e.Drop, views...)
	e.Subscriptions, e.DropSubscriptions = difference(c.Subscriptions, next.Subscriptions, (*Subscription).key)
	e.Users, e.DropUsers = difference(c.Users, next.Users, (*User).key)
	return e
}

func difference[T any, K cmp.Ordered](from, to []T, key func(T) K) (put []T, drop []K) {
	for _, x := range to {
		if i, found := search(from, key(x), key); !found || !reflect.DeepEqual(from[i], x) {
			put = append(put, x)
		}
	}
	for _, x := range from {
		if _, found := search(to, key(x), key); !found {
			drop = append(drop, key(x))
		}
	}
	return put, drop
}

// DropSchemas returns the edit that removes the chosen schemas, all that is in them, and the views that depend
// on any of that. Its DropSchemas is empty if none was chosen.
func (c *Catalog) DropSchemas(chosen func(Schema) bool) Edit {
	e := Edit{Base: c.Version}
	for _, s := range c.Schemas {
		if chosen(s) {
			e.DropSchemas = append(e.DropSchemas, s.Name)
		}
	}
	for _, t := range c.Named() {
		if slices.Contains(e.DropSchemas, t.Schema) {
			e.Drop = append(e.Drop, t.ID)
		}
	}
	for _, v := range c.Views {
		if slices.Contains(e.DropSchemas, v.Schema) {
			e.Drop = append(e.Drop, v.ID)
		}
	}
	for _, v := range c.Dependents(e.Drop...) {
		e.Drop = append(e.Drop, v.ID)
	}
	return e
}

// Dependents returns the other views that depend on the given tables and views, directly or not, nearest first.
func (c *Catalog) Dependents(ids ...TableID) []*View {
	users := map[TableID][]*View{}
	for _, v := range c.Views {
		for _, use := range v.Uses {
			users[use.Relation] = append(users[use.Relation], v)
		}
	}
	seen := map[TableID]bool{}
	for _, id := range ids {
		seen[id] = true
	}
	var found []*View
	for queue := slices.Clone(ids); len(queue) > 0; queue = queue[1:] {
		for _, v := range users[queue[0]] {
			if !seen[v.ID] {
				seen[v.ID], found, queue = true, append(found, v), append(queue, v.ID)
			}
		}
	}
	return found
}
