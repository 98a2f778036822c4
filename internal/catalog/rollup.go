package catalog

import "slices"

// LedgerRole is the role of the tables that hold a roll-up's entries: see docs/formats/rollup.md.
const LedgerRole Role = "ledger"

// The columns of a ledger. The groups are followed by the aggregates' states, of which the first counts rows.
const (
	EntryKindColumn  ColumnID = 1
	FirstGroupColumn ColumnID = 2
)

// An EntryKind says what a row of a ledger stands for. The numbers are stored.
type EntryKind int64

// The kinds of entry.
const (
	LiveEntry     EntryKind = 0 // a part of its group's totals, unless the group is dirty
	FrozenEntry   EntryKind = 1 // what expired rows contributed, which only a recompute reads
	DirtyEntry    EntryKind = 2 // its group must be recomputed
	AllDirtyEntry EntryKind = 3 // every group of the ledger must be
)

// A Rollup is what makes a View a materialized one.
type Rollup struct {
	Table   TableID  `json:"table"`
	Zone    string   `json:"zone"` // as the TimeZone setting spells it
	Ledgers []Ledger `json:"ledgers"`
	Bucket  int      `json:"bucket"` // which of the groups is the time bucket, or -1

	// Retention is how long a group is kept after the end of its time bucket, or zero for ever.
	Retention Retention `json:"retention,omitzero"`
	// Floor, if not nil, is how far an earlier Retention had come. Buckets that ended by then are gone for good.
	Floor *int64 `json:"floor,omitempty"`
}

// Expires reports whether some groups may be left out for their age.
func (r *Rollup) Expires() bool { return r.Retention != Retention{} || r.Floor != nil }

// A Ledger defines one of a roll-up's hidden tables, which never changes shape.
type Ledger struct {
	ID      TableID  `json:"id"`
	Columns []Column `json:"columns"`
	OrderBy []Order  `json:"order_by"`
}

// RollupsOf returns the roll-ups of a table, in order of id.
func (c *Catalog) RollupsOf(table TableID) []*View {
	return slices.DeleteFunc(slices.Clone(c.Views), func(v *View) bool { return v.Rollup == nil || v.Rollup.Table != table })
}

// deriveLedgers gives next, which an edit has made of c, the ledgers of its roll-ups and no others.
func (c *Catalog) deriveLedgers(next *Catalog) error {
	var put []*Table
	var drop []TableID
	for _, t := range next.Tables {
		if t.Rollup != 0 && next.View(t.Rollup) == nil {
			drop = append(drop, t.ID)
		}
	}
	for _, v := range next.Views {
		if v.Rollup == nil || v == c.View(v.ID) {
			continue
		}
		for _, l := range v.Rollup.Ledgers {
			previous := c.Table(l.ID)
			if previous == nil && l.ID <= c.LastTableID || previous != nil && previous.Rollup != v.ID {
				return malformed("a ledger of %q has a used id", v.Name)
			}
			ledger, err := successor(previous, Table{
				ID: l.ID, Schema: v.Schema, Name: v.Name, Columns: l.Columns, OrderBy: l.OrderBy,
				Role: LedgerRole, Owner: v.Rollup.Table, Rollup: v.ID,
			})
			if err != nil {
				return err
			}
			put, next.LastTableID = append(put, ledger), max(next.LastTableID, l.ID)
		}
	}
	next.Tables = edited(next.Tables, put, drop, (*Table).key)
	return nil
}

// hasLedgers reports whether the tables that a view needs are there.
func (c *Catalog) hasLedgers(v *View) bool {
	return v.Rollup == nil || len(v.Rollup.Ledgers) > 0 && !slices.ContainsFunc(v.Rollup.Ledgers, func(l Ledger) bool {
		t := c.Table(l.ID)
		return t == nil || t.Rollup != v.ID || t.Owner != v.Rollup.Table
	})
}
