package engine

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/pgcatalog"
	"github.com/millrace-db/millrace/internal/setting"
	"github.com/millrace-db/millrace/internal/sql/bind"
)

// describe returns a catalog as pg_catalog shows it to the session.
func (s *Session) describe(tables *catalog.Catalog, settings *settings, user *catalog.User) *pgcatalog.Catalog {
	names := bind.Context{Catalog: tables, SearchPath: settings.path, TempSchema: s.tempSchemaUnder(settings)}
	path := slices.Clone(settings.path)
	if i := slices.Index(path, catalog.TempAlias); i >= 0 {
		path[i] = names.TempSchema
	}
	return pgcatalog.New(pgcatalog.Source{
		Host: catalogHost{s, settings}, Cache: &s.db.described, Tables: tables, Access: s.db.catalog(), Virtual: virtualDefinitions, Functions: s.db.functions,
		Database: Name, User: user.ID, SearchPath: path, Searched: names.Searched(), OwnSchema: names.TempSchema,
	})
}

// describedCatalog is the same for all of a statement, so that an oid has one name throughout.
func (x *execution) describedCatalog() function.Catalog {
	x.describing.Do(func() {
		tables := x.db.catalog()
		if x.view != nil {
			tables = x.view.catalog()
		} else if chosen := x.settings.snapshot; chosen != nil {
			tables = chosen.catalog
		}
		x.described = x.session.describe(tables, x.settings, x.user)
	})
	return x.described
}

// catalogHost implements pgcatalog.Host.
type catalogHost struct {
	session  *Session
	settings *settings
}

func (catalogHost) Options(t *catalog.Table) [][2]string { return tableOptions(t) }

func (h catalogHost) Measure(t *catalog.Table) pgcatalog.Measures {
	size := pgcatalog.Measures{IndexBytes: map[catalog.ColumnID]int64{}}
	for _, part := range h.summarize(t).Parts {
		size.Rows, size.DeletedRows, size.Bytes = size.Rows+part.Live, size.DeletedRows+part.Rows-part.Live, size.Bytes+part.Bytes
		for column, index := range part.Indexes {
			size.IndexBytes[column] += index.Bytes
		}
	}
	return size
}

// summarize goes by the named snapshot, if the session reads one. A table that cannot be read counts as empty.
func (h catalogHost) summarize(t *catalog.Table) summary {
	db := h.session.db
	if chosen := h.settings.snapshot; chosen != nil {
		v, err := db.openSnapshot(db.life, chosen.ID)
		if err != nil {
			return summary{}
		}
		defer v.release()
		summaries, _ := v.summarize(db.life, db.now(), t)
		return summaries[0]
	}
	summaries, _ := onView(h.session.snapshot, func(v *view) ([]summary, error) { return v.summarize(db.life, db.now(), t) })
	return summaries[0]
}

func (h catalogHost) Settings() []pgcatalog.Setting {
	all := make([]pgcatalog.Setting, len(setting.All))
	for i, d := range setting.All {
		s := &all[i]
		*s = pgcatalog.Setting{
			Name: d.Name, Description: d.Description, Fixed: d.IsFixed(),
			Value: h.settings.values[d.Name], Reset: h.session.initial.values[d.Name], Factory: d.Initial,
		}
		if strings.HasSuffix(d.Name, "_timeout") || d.Name == setting.SlowQuery {
			s.Unit = "ms"
			for _, value := range []*string{&s.Value, &s.Reset, &s.Factory} {
				millis, _ := setting.ParseMillis(*value)
				*value = strconv.Itoa(int(millis))
			}
		}
	}
	return all
}

func (h catalogHost) Cursors() (all []pgcatalog.Cursor) {
	for _, c := range h.session.declared.Range {
		all = append(all, c.(pgcatalog.Cursor))
	}
	slices.SortFunc(all, func(a, b pgcatalog.Cursor) int { return cmp.Compare(a.Name, b.Name) })
	return all
}
