package optimize

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/exec"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/bind"
	"github.com/millrace-db/millrace/internal/sql/parse"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// tableQueries are the tests' tables: their names, the names of their columns, and their rows.
var tableQueries = [][3]string{
	{"log", "line", "SELECT '' WHERE false"},
	{"t", "id i n city d b", "SELECT 1::bigint, 1, 1.0, '', current_date, true"},

	{"few", "a b n", "VALUES (0, 1, 1.0), (1, 1, 1.00), (1, NULL, 2), (NULL, 2, NULL), (2, 0, 1.0)"},
	{"more", "a b n", "SELECT nullif(g % 4, 3), nullif(g % 5, 4) - 1, CASE WHEN g % 2 = 0 THEN 1 ELSE 2.0 END FROM generate_series(1, 9) g"},
	{"vacant", "a b n", "SELECT 1, 1, 1.0 WHERE false"},

	{"cities", "city land", "SELECT g, 'land ' || g % 10 FROM generate_series(0, 49) g"},
	{"users", "usr home age", "SELECT g, g % 50, g % 83 FROM generate_series(0, 1999) g"},
	{"orders", "ord buyer cents", "SELECT g, g * 7 % 1999, g % 997 FROM generate_series(0, 19999) g"},
	{"items", "of_ord amount", "SELECT g / 3, g % 11 FROM generate_series(0, 59999) g"},

	{"accounts", "id owner", "SELECT g::bigint, g % 7 FROM generate_series(1, 40) g"},
}

// A database is a catalog and a plan.Source.
type database struct {
	catalog *catalog.Catalog
	rows    map[catalog.TableID]*vector.Batch
}

var testData = sync.OnceValue(func() *database {
	db, filled := &database{catalog.New(), map[catalog.TableID]*vector.Batch{}}, catalog.New()
	for i, source := range tableQueries {
		query := *must(db.bind(source[2])).Rows()
		table := &catalog.Table{ID: catalog.TableID(i + 1), Schema: catalog.DefaultSchema, Name: source[0]}
		for j, name := range strings.Fields(source[1]) {
			table.Columns = append(table.Columns, catalog.Column{ID: catalog.ColumnID(j + 1), Name: name, Type: query.Columns()[j].Type})
		}
		if table.Columns[0].Name == "id" {
			table.Key = []catalog.ColumnID{1}
		}
		filled.Tables, db.rows[table.ID] = append(filled.Tables, table), vector.NewBatch(catalog.Types(table.Columns))
		if err := run(query, db.config(), db.rows[table.ID].Append); err != nil {
			panic(err)
		}
	}
	db.catalog = filled
	return db
})

func (db *database) bind(sql string) (plan.Statement, error) {
	statement, _, err := bind.Bind(must(parse.Parse(sql))[0], bind.Context{Catalog: db.catalog, SearchPath: []string{catalog.DefaultSchema}})
	return statement, err
}

// config knows the settings whose names begin with x, and all are 7.
func (db *database) config() exec.Config {
	setting := func(name string) (string, bool) { return "7", strings.HasPrefix(name, "x") }
	env := function.Env{Context: context.Background(), Zone: time.UTC, TransactionStart: 1e15, User: "ann", Setting: setting}
	return exec.Config{Source: db, Env: &expr.Env{Func: env}, Workers: 2}
}

func run(node plan.Node, config exec.Config, take func(*vector.Batch)) error {
	return exec.Run(context.Background(), node, config, func(b *vector.Batch) error {
		take(b)
		return nil
	})
}

func (db *database) Parts(table catalog.TableID) ([]plan.Part, error) {
	return []plan.Part{part{db.rows[table]}}, nil
}

type part struct{ rows *vector.Batch }

func (p part) Rows() int { return p.rows.Len }

func (part) Deleted(int) vector.Bitmap { return nil }

func (part) Bounds(catalog.ColumnID) (lowest, highest *vector.Vector, err error) {
	return nil, nil, nil
}

func (p part) Read(column catalog.ColumnID, block int, dst *vector.Vector) error {
	var values *vector.Vector
	if column > 0 {
		values = p.rows.Cols[column-1]
	} else if values = vector.Of(types.Int8.Type(), digestsOf(p.rows)...); column == catalog.PartitionColumn {
		for i := range values.Ints {
			values.Ints[i] >>= vector.PartitionShift
		}
	}
	dst.Slice(values, block*vector.BlockRows, min((block+1)*vector.BlockRows, p.rows.Len))
	return nil
}

// digestsOf takes the first column for the key.
func digestsOf(rows *vector.Batch) []int64 { return new(vector.Digester).Digests(rows.Pick([]int{0})) }

func optimized(node plan.Node) plan.Node {
	node, _ = Optimize(node, testData())
	return node
}
