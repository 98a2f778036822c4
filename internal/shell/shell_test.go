package shell

import (
	"strings"
	"testing"
)

func TestComplete(t *testing.T) {
	catalog := &Catalog{
		relations: []relation{
			{"public", "orders", true, []string{"id", "city", "cents"}},
			{"public", "Order Lines", true, []string{"Part No", "order"}},
			{"shop", "clerks", false, []string{"city", "called"}},
			{"pg_catalog", "pg_class", true, []string{"oid"}},
		},
		names: map[string][]string{
			"function": {"count", "ceil"}, "schema": {"shop", "public"}, "setting": {"timezone"}, "type": {"text", "time"}, "keyword": {"cascade"},
		},
	}
	for typed, want := range map[string]string{ // | is the cursor
		"sel|":                     "select ",
		"SELECT 1; INS|":           "INSERT INTO ",
		"create mat|":              "materialized view ",
		"select * from |":          `"Order Lines",orders`,
		`select * from "Order L|`:  `"Order Lines"`,
		"select * from orders, s|": "shop.",
		"select * from shop.|":     "clerks",
		"table pg_|":               "pg_class",
		"select c| from orders":    "cents,city",
		"select cou| from orders":  "count(",
		"select k.c| from orders o join shop.clerks as k on true": "called,city",
		"select | from \"Order Lines\"; table orders":             `"Part No","order"`,
		"select extract(year from c|) from shop.clerks":           "called,city",
		"select sum(cents) as total from orders order by t|":      "total",
		"select * from orders gr|":                                "group by ",
		"update orders set ci|":                                   "city",
		"insert into orders (i|":                                  "id",
		"create index on o|":                                      `"Order Lines",orders`,
		"with recent as (select 1) select * from re|":             "recent",
		"drop table orders cas|":                                  "cascade ",
		"select 1::t|":                                            "text,time",
		"set ti|":                                                 "timezone",
		"select 'c|":                                              "",
		"select 1 -- c|":                                          "",
	} {
		before, after, _ := strings.Cut(typed, "|")
		if _, got := catalog.Complete(before+after, len(before)); strings.Join(got, ",") != want {
			t.Errorf("%s gave %q, want %s", typed, got, want)
		}
		for end := range len(typed) + 1 { // text may stop, and the cursor stand, anywhere
			for cursor := range end + 1 {
				if start, _ := catalog.Complete(typed[:end], cursor); start > cursor {
					t.Errorf("%s at %d would replace from %d", typed[:end], cursor, start)
				}
			}
		}
	}
}

func TestMayHoldSecret(t *testing.T) {
	for text, want := range map[string]bool{
		"alter role ann\nPassWord 'x'":                         true,
		"CREATE SUBSCRIPTION s CONNECTION 'kafka://ann:x@k/'":  true,
		"CREATE SUBSCRIPTION s CONNECTION 'kafka://ann:x y@k'": true,
		"CREATE SUBSCRIPTION s CONNECTION 'kafka://a:x''y@k'":  true,
		"CREATE SUBSCRIPTION s CONNECTION 'kafka://k:9092'":    false,
		"SELECT 'ann@example.com'":                             false,
	} {
		if MayHoldSecret(text) != want {
			t.Errorf("%s: want %v", text, want)
		}
	}
}
