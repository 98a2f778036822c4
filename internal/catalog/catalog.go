// Package catalog describes a database's schemas, tables, views and indexes.
//
// A published Catalog and all that it points to never change: DDL is an Edit, which makes a copy. Tables and
// columns have ids that are never reused, and everything stored refers to them by id, never by name or position.
package catalog

import (
	"cmp"
	"slices"
	"sync"
)

// DefaultSchema is the one schema of a new database that users can create in.
const DefaultSchema = "public"

// A Catalog is every definition in a database at one moment. It is safe for concurrent use.
type Catalog struct {
	Version     uint64   `json:"version"` // rises by one with each Edit, so a cached plan can tell that it is stale
	LastTableID TableID  `json:"last_table_id"`
	Schemas     []Schema `json:"schemas"`         // in order of name
	Tables      []*Table `json:"tables"`          // in order of id
	Views       []*View  `json:"views,omitempty"` // likewise

	LastSubscriptionID SubscriptionID  `json:"last_subscription_id,omitempty"`
	Subscriptions      []*Subscription `json:"subscriptions,omitempty"` // in order of id

	LastUserID UserID  `json:"last_user_id,omitempty"`
	Users      []*User `json:"users,omitempty"` // in order of id; see AllUsers

	// FirstBatch lies above the hidden keys of all rows that were restored from a backup. New rows count on from it.
	FirstBatch int64 `json:"first_batch,omitempty"`

	indexing sync.Once
	names    map[name]Relation
	hidden   map[TableID][]*Table // by owner
}

// A Schema is a space of names.
type Schema struct {
	Name      string `json:"name"`
	Temporary bool   `json:"temporary,omitempty"` // one session owns it, and it does not outlive the process
	Comment   string `json:"comment,omitempty"`
	ACL       ACL    `json:"acl,omitzero"`
	Defaults  []ACL  `json:"defaults,omitempty"` // of the relations that their owners will create here, in order of owner
}

// A Relation is what a name stands for: a Table, a View, an Index with its Table, or nothing.
type Relation struct {
	Table *Table
	View  *View
	Index *Index
}

// Exists reports whether the name stands for anything.
func (r Relation) Exists() bool { return r != Relation{} }

type name struct{ schema, name string }

// New returns the catalog of a new database.
func New() *Catalog {
	public := Schema{Name: DefaultSchema, ACL: ACL{}.With(Public, Usage)}
	return &Catalog{Schemas: []Schema{{Name: SystemSchema}, public}, Tables: []*Table{rejects(), requests()}}
}

// Lookup returns what a name stands for.
func (c *Catalog) Lookup(schema, relation string) Relation {
	c.indexing.Do(c.index)
	return c.names[name{schema, relation}]
}

func (c *Catalog) index() {
	c.names, c.hidden = make(map[name]Relation, len(c.Tables)+len(c.Views)), map[TableID][]*Table{}
	for n, r := range c.relations {
		c.names[n] = r
	}
	for _, t := range c.Tables {
		if t.Owner != 0 {
			c.hidden[t.Owner] = append(c.hidden[t.Owner], t)
		}
	}
}

func (c *Catalog) relations(yield func(name, Relation) bool) {
	for _, t := range c.Named() {
		if !yield(name{t.Schema, t.Name}, Relation{Table: t}) {
			return
		}
		for i, x := range t.Indexes {
			if !yield(name{t.Schema, x.Name}, Relation{Table: t, Index: &t.Indexes[i]}) {
				return
			}
		}
	}
	for _, v := range c.Views {
		if !yield(name{v.Schema, v.Name}, Relation{View: v}) {
			return
		}
	}
}

// Find returns the table with the given name, or nil.
func (c *Catalog) Find(schema, name string) *Table {
	if r := c.Lookup(schema, name); r.Index == nil {
		return r.Table
	}
	return nil
}

// Schema returns the schema with the given name, or nil.
func (c *Catalog) Schema(name string) *Schema {
	if i, found := search(c.Schemas, name, Schema.key); found {
		return &c.Schemas[i]
	}
	return nil
}

// Index returns the position of a table in c.Tables, or -1.
func (c *Catalog) Index(id TableID) int {
	if i, found := search(c.Tables, id, (*Table).key); found {
		return i
	}
	return -1
}

// Table returns the table with the given id, or nil.
func (c *Catalog) Table(id TableID) *Table {
	if i := c.Index(id); i >= 0 {
		return c.Tables[i]
	}
	return nil
}

// View returns the view with the given id, or nil.
func (c *Catalog) View(id TableID) *View {
	if i, found := search(c.Views, id, (*View).key); found {
		return c.Views[i]
	}
	return nil
}

func (s Schema) key() string  { return s.Name }
func (t *Table) key() TableID { return t.ID }
func (v *View) key() TableID  { return v.ID }

func search[T any, K cmp.Ordered](sorted []T, wanted K, key func(T) K) (int, bool) {
	return slices.BinarySearchFunc(sorted, wanted, func(x T, k K) int { return cmp.Compare(key(x), k) })
}
