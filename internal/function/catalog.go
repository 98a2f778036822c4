package function

import (
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A Class is a kind of object, named for the table of pg_catalog that lists them.
type Class string

// The classes.
const (
	Relations   Class = "pg_class"
	Types       Class = "pg_type"
	Functions   Class = "pg_proc"
	Schemas     Class = "pg_namespace"
	Roles       Class = "pg_authid"
	Databases   Class = "pg_database"
	Collations  Class = "pg_collation"
	Constraints Class = "pg_constraint"
	Indexes     Class = "pg_index"
	Views       Class = "pg_views"
)

// A Catalog is the database's objects as one statement sees them. It is safe for concurrent use. Text that it lacks is "".
type Catalog interface {
	// Find returns the oid of the object with a name that may be qualified. That of a type is one piece of SQL.
	Find(class Class, name ...string) (oid int64, _ error)
	// Name returns an object's own name, and the schema that it needs in front if the search path does not find it.
	Name(class Class, oid int64) (qualifier, name string)
	// Path returns the schemas of search_path that exist, and with implicit those that are searched anyway.
	Path(implicit bool) []string
	// TempSchema returns the oid of the session's own, or 0.
	TempSchema() int64
	// Column returns the number of a relation's column.
	Column(relation int64, name string) (int64, error)
	// HasColumn reports whether a relation has a column of that number.
	HasColumn(relation, number int64) bool
	// Comment returns that of an object, or with a number other than 0 that of its column.
	Comment(class Class, oid, column int64) string
	// Definition returns the SQL of a view, a constraint or an index, or with a number other than 0 of an index's column.
	Definition(class Class, oid, column int64) string
	// Signature returns the types that a function takes and gives.
	Signature(oid int64) (arguments, result string)
	// Size returns the bytes of a relation or a database, and those of its indexes.
	Size(class Class, oid int64) (own, indexes int64)
	// Allows reports whether a role has a privilege, such as SELECT, on an object that exists.
	Allows(role int64, class Class, oid int64, privilege string) bool
	// Keywords returns those of SQL, in order.
	Keywords() []Keyword
}

// A Keyword is a row of pg_get_keywords.
type Keyword struct {
	Word      string
	Category  byte // U, C, T or R
	BareLabel bool
}

const catalogs topic = "Catalog"

const (
	oid      = types.OID
	nameKind = types.Name
	regclass = types.RegClass
)

// A question is one row of a call that reads the catalog.
type question struct {
	Catalog
	env  *Env
	args []*vector.Vector
	row  int
}

func (q question) text(i int) string { return q.args[i].Strings[q.row] }

// number returns an integer, an oid or the oid of a reference.
func (q question) number(i int) int64 {
	if q.args[i].Type.Kind.IsReference() {
		oid, _ := types.SplitReference(q.text(i))
		return oid
	}
	return q.args[i].Ints[q.row]
}

func (q question) exists(class Class, oid int64) bool {
	_, name := q.Name(class, oid)
	return name != ""
}

// object returns the oid of an argument that is either that or a name.
func (q question) object(class Class, i int) (int64, error) {
	switch {
	case !q.args[i].Type.Kind.IsText():
		return q.number(i), nil
	case class == Relations || class == Functions:
		return findQualified(q, class, q.text(i))
	}
	return q.Find(class, q.text(i))
}

// An answer gives what vector.PushValue takes.
type answer func(q question) (any, error)

func (a answer) kernel(site Site) Kernel {
	pace := newPacer(site)
	return func(dst *vector.Vector, args []*vector.Vector) error {
		catalog, err := catalogOf(site.Env)
		if err != nil {
			return err
		}
		rows := dst.Len
		dst.Reset(dst.Type, 0)
		pace.beginBatch()
		for row := range rows {
			value, err := a(question{catalog, site.Env, args, row})
			if err == nil {
				dst.PushValue(value)
				err = pace.keepRow(dst, row)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
}

func catalogOf(env *Env) (Catalog, error) {
	if env == nil || env.Catalog == nil {
		return nil, sqlerr.Unsupported("reading the catalog outside a statement")
	}
	return env.Catalog(), nil
}

// asks completes an overload that reads the catalog.
func (s signature) asks(result types.Kind, a answer) []*Func {
	return s.is(Stable).inSession().prepares(result, a.kernel)
}

// asking returns an overload for each number of arguments from required on.
func asking(result types.Kind, a answer, required int, args ...types.Kind) (overloads []*Func) {
	for n := required; n <= len(args); n++ {
		overloads = append(overloads, takes(args[:n]...).asks(result, a)...)
	}
	return overloads
}

// found makes what the catalog lacks NULL.
func found(text string) (any, error) {
	if text == "" {
		return nil, nil
	}
	return text, nil
}
