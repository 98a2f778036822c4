//go:build services

package sqltest

// A sqlType is what the generator knows of a type. In a template, {t} stands for any expression of type t.
type sqlType struct {
	columns []string // how a column of it may be declared
	common  []string
	extreme []string
	// canonical picks one spelling among values that are equal, such as 1.0 and 1.00. Without it, which of them
	// a group or a tie shows would be a matter of chance.
	canonical  string
	templates  []string
	aggregates []string
	ordered    []string // aggregates that need the order of their rows, at %s
}

var typeNames = []string{
	"int", "int", "int", "bigint", "numeric", "float8", "text", "text", "bool",
	"date", "timestamp", "timestamptz", "interval", "time", "int[]", "jsonb",
}

var sqlTypes = map[string]sqlType{
	"int": {
		columns: []string{"int"},
		common:  []string{"0", "1", "2", "3", "-1", "7", "100"},
		extreme: []string{"2147483647", "-2147483648", "32768"},
		templates: []string{
			"{int} + {int}", "{int} - {int}", "{int} * {int}", "{int} / nullif({int}, 0)", "{int} % 3", "-{int}", "abs({int})",
			"{int} & {int}", "length({text})", "strpos({text}, {text})", "{bool}::int", "{date} - {date}", "({bigint} % 1000)::int",
			"cardinality({int[]})", "({int[]})[{int}]", "array_position({int[]}, {int})", "({int} % 100)::smallint + 1",
			"({jsonb} ->> 'n')::int", "ascii({text})",
		},
		aggregates: []string{"min({int})", "max({int})", "bit_or({int})", "percentile_disc(0.4) WITHIN GROUP (ORDER BY {int})"},
	},
	"bigint": {
		columns:    []string{"bigint"},
		common:     []string{"0", "1", "2", "-5", "3000000000"},
		extreme:    []string{"9223372036854775807", "-9223372036854775808"},
		templates:  []string{"{bigint} + {int}", "{bigint} - {bigint}", "{bigint} * {int}", "{bigint} / 7", "{int}::bigint", "{numeric}::bigint"},
		aggregates: []string{"count(*)", "count({text})", "count(DISTINCT {int})", "count(DISTINCT {float8})", "sum({int})", "sum(DISTINCT {int})", "max({bigint})"},
	},
	"numeric": {
		columns:   []string{"numeric(14,2)", "numeric(50,10)"},
		common:    []string{"0", "1", "2.50", "-0.05", "99.99", "1234.5"},
		extreme:   []string{"NaN", "999999999999.99", "-0.01"},
		canonical: "trim_scale(%s)",
		templates: []string{
			"{numeric} + {numeric}", "{numeric} - {int}", "{numeric} * {numeric}", "{numeric} / nullif({numeric}, 0)", "{numeric} % 7",
			"round({numeric}, 1)", "trunc({numeric})", "ceil({numeric})", "abs({numeric})", "-{numeric}", "{bigint}::numeric",
			"extract(epoch FROM {timestamptz})", "extract(dow FROM {date})", "extract(week FROM {timestamp})",
			"extract(hour FROM {timestamptz})", "extract(day FROM {interval})",
		},
		aggregates: []string{"sum({numeric})", "avg({numeric})", "avg({int})", "sum({bigint})", "min(trim_scale({numeric}))", "var_pop({int})", "stddev({int})"},
	},
	"float8": {
		columns:   []string{"float8"},
		common:    []string{"0", "1", "0.1", "-2.5", "41.75", "1e10"},
		extreme:   []string{"NaN", "Infinity", "-Infinity", "1e308", "5e-324"},
		canonical: "(%s + 0)",
		templates: []string{
			"{float8} + {float8}", "{float8} - {int}", "{float8} * {float8}", "{float8} / nullif({float8}, 0)", "abs({float8})",
			"floor({float8})", "round({float8})", "sqrt(abs({float8}))", "{numeric}::float8", "{int}::real::float8",
		},
		aggregates: []string{"min({float8} + 0)", "max({float8} + 0)", "sum({int}::float8)", "percentile_cont(0.5) WITHIN GROUP (ORDER BY {int})"},
	},
	"text": {
		columns: []string{"text"},
		common:  []string{"a", "b", "ab", "abc", "B", "a b"},
		extreme: []string{"", " ", "é€", "a%_", "a long value that does not fit in a word"},
		templates: []string{
			"{text} || {text}", "substr({text}, {int} % 4, 2)", "left({text}, {int} % 5)", "replace({text}, 'a', {text})", "reverse({text})",
			"btrim({text})", "lpad({text}, 4, '*')", "split_part({text}, 'b', 1)", "concat({int}, {text})", "concat_ws(',', {text}, {date})",
			"{int}::text", "{numeric}::text", "{float8}::text", "{timestamptz}::text", "{interval}::text", "{jsonb} ->> 'k'",
			"jsonb_typeof({jsonb})", "array_to_string({int[]}, '-')", "regexp_replace({text}, '[ab]+', 'x', 'g')", "md5({text})",
			"to_char({timestamptz}, 'YYYY-MM-DD HH24:MI Dy')", "{text}::char(2)::text", "{text}::varchar(2)::text",
		},
		aggregates: []string{"min({text})", "max({text})", "mode() WITHIN GROUP (ORDER BY {text})", "string_agg(DISTINCT {text}, ',')"},
		ordered:    []string{"string_agg({text}, '/' %s)"},
	},
	"bool": {
		columns: []string{"bool"},
		common:  []string{"true", "false"},
		templates: []string{
			"{bool} AND {bool}", "{bool} OR {bool}", "NOT {bool}", "{bool} IS NOT TRUE", "{int} < {numeric}", "{int} = {bigint}",
			"{date} <= {timestamptz}", "{text} LIKE 'a%'", "{text} NOT LIKE '_b%'", "{text} ~ '^a.?c'", "{int} = ANY ({int[]})",
			"{int} < ALL ({int[]})", "{int[]} @> {int[]}", "{int[]} && {int[]}", "{jsonb} ? 'k'", "{jsonb} @> {jsonb}",
			"({int}, {text}) < ({int}, {text})",
		},
		aggregates: []string{"bool_and({bool})", "bool_or({bool})"},
	},
	"date": {
		columns:    []string{"date"},
		common:     []string{"2024-02-29", "2024-03-10", "2024-11-03", "2023-12-31", "2024-03-31"},
		extreme:    []string{"0001-01-01", "9999-12-31", "1969-12-31", "infinity"},
		templates:  []string{"{date} + {int} % 400", "{timestamp}::date", "{timestamptz}::date"},
		aggregates: []string{"min({date})", "max({date})"},
	},
	"timestamp": {
		columns: []string{"timestamp"},
		common:  []string{"2024-03-10 02:30", "2024-11-03 01:30", "2024-01-31 23:59:59.999999", "2024-10-06 02:15", "2024-03-31 02:00"},
		extreme: []string{"0001-01-01 00:00", "9999-12-31 23:59:59", "1969-12-31 23:59:59.5", "-infinity"},
		templates: []string{
			"{timestamp} + {interval}", "{date} + {time}", "{timestamptz} AT TIME ZONE 'Asia/Kolkata'", "{timestamptz}::timestamp",
			"date_trunc('month', {timestamp})", "date_trunc('week', {timestamp})", "date_bin('90 minutes', {timestamp}, '2001-01-01')",
		},
		aggregates: []string{"min({timestamp})", "max({timestamp})"},
	},
	"timestamptz": {
		columns: []string{"timestamptz"},
		common:  []string{"2024-03-10 06:59:59+00", "2024-03-10 07:00+00", "2024-11-03 05:30+00", "2024-11-03 06:30+00", "2024-10-27 00:30+00", "2024-04-06 14:45+00"},
		extreme: []string{"1883-11-18 12:00+00", "9999-12-30 00:00+00", "2100-07-01 00:00+00", "infinity"},
		templates: []string{
			"{timestamptz} + {interval}", "{timestamptz} - {interval}", "{timestamp} AT TIME ZONE 'America/New_York'", "{timestamp}::timestamptz",
			"{date}::timestamptz", "date_trunc('day', {timestamptz})", "date_trunc('hour', {timestamptz})", "date_trunc('month', {timestamptz}, 'Europe/Berlin')",
		},
		aggregates: []string{"min({timestamptz})", "max({timestamptz})"},
	},
	"interval": {
		columns:    []string{"interval"},
		common:     []string{"1 day", "1 hour", "1 mon", "-90 minutes", "1 year 2 days 00:00:01.5"},
		extreme:    []string{"0", "100 years", "-1 microsecond"},
		canonical:  "justify_interval(%s)",
		templates:  []string{"{interval} + {interval}", "{interval} * ({int} % 50)", "-{interval}", "{time} - {time}", "justify_hours({interval})"},
		aggregates: []string{"sum({interval})", "avg({interval})", "max(justify_interval({interval}))"},
	},
	"time": {
		columns:    []string{"time"},
		common:     []string{"00:00", "02:30", "12:00:00.5"},
		extreme:    []string{"23:59:59.999999", "24:00"},
		templates:  []string{"{time} + {interval}", "{timestamp}::time"},
		aggregates: []string{"min({time})"},
	},
	"int[]": {
		columns: []string{"int[]"},
		common:  []string{"{1}", "{1,2}", "{3,2,1}", "{2,2}"},
		extreme: []string{"{}", "{NULL}", "{1,NULL,-2147483648}"},
		templates: []string{
			"ARRAY[{int}, {int}]", "{int[]} || {int[]}", "array_append({int[]}, {int})", "array_remove({int[]}, {int})", "({int[]})[2:3]",
		},
		aggregates: []string{"array_agg(DISTINCT {int})", "max({int[]})"},
		ordered:    []string{"array_agg({int} %s)"},
	},
	"jsonb": {
		columns: []string{"jsonb"},
		common:  []string{`{"k": "a", "n": 1}`, `{"n": 2}`, `{"k": {"n": 3}}`, `{"k": [1, "x"], "z": true}`},
		extreme: []string{`{}`, `[]`, `null`, `"k"`, `[1, {"k": null}]`, `7`},
		templates: []string{
			"{jsonb} -> 'k'", "{jsonb} || {jsonb}", "{jsonb} - 'k'", "jsonb_build_object('k', {text}, 'n', {int})", "to_jsonb({int[]})",
			"jsonb_set({jsonb}, ARRAY['n'], to_jsonb({int}))", "jsonb_strip_nulls({jsonb})",
		},
		aggregates: []string{"to_jsonb(count(*))"},
		ordered:    []string{"jsonb_agg({text} %s)"},
	},
}

var zones = []string{"UTC", "America/New_York", "Europe/Berlin", "Australia/Lord_Howe"}
