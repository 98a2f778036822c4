// Package pgcatalog shows a database as PostgreSQL's pg_catalog and information_schema would.
//
// Their tables are ordinary virtual ones, whose rows are computed from the catalog of the statement that reads them.
// Nothing here is stored, and nothing looks at a client's query. See docs/catalog.md.
package pgcatalog

import (
	"slices"
	"strings"
	"sync"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/udf"
)

// A Source is what one statement's view of the system is made from.
type Source struct {
	Host
	Cache *Cache

	Tables    *catalog.Catalog // as the statement sees them
	Access    *catalog.Catalog // of the present, whose roles and grants count whatever the snapshot
	Virtual   []*catalog.Table // all, the Definitions among them
	Functions udf.Set
	Backends  func() []Backend // that the user may see; nil for none

	Database   string
	User       catalog.UserID
	SearchPath []string // as it was set, but with the real name of the temporary schema
	Searched   []string // with the schemas that are searched anyway
	OwnSchema  string   // the temporary one, whether or not it exists
}

// A Host is the engine, for what no catalog holds. It is safe for concurrent use.
type Host interface {
	Measure(t *catalog.Table) Measures
	Options(t *catalog.Table) [][2]string // names and values, as in WITH (...)
	Settings() []Setting
	Cursors() []Cursor
}

// Measures are the present size of a table.
type Measures struct {
	Rows, DeletedRows, Bytes int64
	IndexBytes               map[catalog.ColumnID]int64 // indexes on the same column share its files
}

// A Setting is one of the session's.
type Setting struct {
	Name, Description     string
	Value, Reset, Factory string // in the Unit, if there is one
	Unit                  string
	Fixed                 bool
}

// A Cursor is one that the session has declared.
type Cursor struct {
	Name, Script string
	Hold         bool
	Created      int64
}

// A Catalog is the system as one statement sees it. It implements function.Catalog, and is safe for concurrent use.
type Catalog struct {
	Source
	objects func() *objects
}

// New does next to nothing: objects are numbered when one is first asked for.
func New(source Source) *Catalog {
	return &Catalog{source, sync.OnceValue(func() *objects { return source.Cache.objectsOf(source.Tables, source.Virtual) })}
}

// sees reports whether a schema is anything but another session's own.
func (c *Catalog) sees(s *schema) bool { return !s.Temporary || s.Name == c.OwnSchema }

func (c *Catalog) schemas() []*schema {
	return slices.DeleteFunc(slices.Clone(c.objects().schemas), func(s *schema) bool { return !c.sees(s) })
}

// relations returns those of the kinds, which are letters of pg_class.relkind.
func (c *Catalog) relations(kinds string) []*relation {
	return slices.DeleteFunc(slices.Clone(c.objects().relations), func(r *relation) bool {
		return !c.sees(r.schema) || !strings.Contains(kinds, r.kind)
	})
}

// usable is relations, less those on which the user has no privilege.
func (c *Catalog) usable(kinds string) []*relation {
	return slices.DeleteFunc(c.relations(kinds), func(r *relation) bool { return c.Access.OnRelation(c.User, r.id) == 0 })
}
