package optimize

import (
	"testing"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/plan"
)

func TestDistinctCountsAreClose(t *testing.T) {
	for _, c := range []struct {
		table  string
		column int
		want   float64
	}{
		{"cities", 1, 10}, {"users", 2, 83}, // read whole
		{"orders", 0, 20_000}, {"orders", 1, 1999}, // unique, and scattered
		{"items", 0, 20_000}, {"items", 1, 11}, // in runs, and few
	} {
		table := testData().catalog.Find(catalog.DefaultSchema, c.table)
		column := plan.ScanColumn{Stored: table.Columns[c.column].ID}
		column.Column.Type = table.Columns[c.column].Type
		if got := newStatistics(testData()).of(table.ID).distinct(column); got < c.want/1.5 || got > c.want*1.5 {
			t.Errorf("column %d of %s: estimated %.0f values, but there are %.0f", c.column, c.table, got, c.want)
		}
	}
}

func TestPlansAgeWithTheirTables(t *testing.T) {
	if _, sizes := Optimize(*bound(t, "SELECT * FROM users").Rows(), testData()); len(sizes) > 0 {
		t.Errorf("a plan without joins relies on %v", sizes)
	}
	_, sizes := Optimize(*bound(t, "SELECT * FROM users JOIN cities ON home = city").Rows(), testData())
	users := testData().catalog.Find(catalog.DefaultSchema, "users").ID
	if sizes[users] != 2000 {
		t.Fatalf("the sizes are %v", sizes)
	}
	for then, want := range map[int]bool{0: true, 1000: false, 2000: false, 5000: false, 50_000: true} {
		if sizes[users] = then; sizes.Outdated(testData()) != want {
			t.Errorf("planned for %d rows and run on 2000: outdated should be %v", then, want)
		}
	}
}
