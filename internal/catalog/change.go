package catalog

import "slices"

// WithTable returns a copy of c with a new table, whose id is above all that were ever used.
func (c *Catalog) WithTable(t *Table) *Catalog {
	return &Catalog{Version: c.Version + 1, LastTableID: t.ID, Tables: append(slices.Clip(c.Tables), t)}
}

// WithoutTable returns a copy of c without a table.
func (c *Catalog) WithoutTable(id TableID) *Catalog {
	tables := slices.DeleteFunc(slices.Clone(c.Tables), func(t *Table) bool { return t.ID == id })
	return &Catalog{Version: c.Version + 1, LastTableID: c.LastTableID, Tables: tables}
}

// Index returns the position of a table in c.Tables, or -1.
func (c *Catalog) Index(id TableID) int {
	i, found := slices.BinarySearchFunc(c.Tables, id, func(t *Table, id TableID) int { return int(t.ID) - int(id) })
	if !found {
		return -1
	}
	return i
}
