package catalog

// DefaultSchema holds the tables that are created without naming a schema.
const DefaultSchema = "public"

// A Catalog is every table of a database at one moment.
type Catalog struct {
	Version     uint64   `json:"version"` // rises with each change, so a cached plan can tell that it is stale
	LastTableID TableID  `json:"last_table_id"`
	Tables      []*Table `json:"tables"` // in order of id
}

// Find returns the table with the given name, or nil.
func (c *Catalog) Find(schema, name string) *Table {
	for _, t := range c.Tables {
		if t.Name == name && t.Schema == schema {
			return t
		}
	}
	return nil
}

// Table returns the table with the given id, or nil.
func (c *Catalog) Table(id TableID) *Table {
	for _, t := range c.Tables {
		if t.ID == id {
			return t
		}
	}
	return nil
}
