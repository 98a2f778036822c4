package ingest

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/types"
)

// reserved are the words that PostgreSQL does not take as a column's name without quotes.
var reserved = strings.Fields(`all analyse analyze and any array as asc asymmetric authorization binary both case
	cast check collate collation column concurrently constraint create cross current_catalog current_date current_role
	current_schema current_time current_timestamp current_user default deferrable desc distinct do else end except false
	fetch for foreign freeze from full grant group having ilike in initially inner intersect into is isnull join lateral
	leading left like limit localtime localtimestamp natural not notnull null offset on only or order outer overlaps
	placing primary references returning right select session_user similar some symmetric system_user table tablesample
	then to trailing true union unique user using variadic verbose when where window with`)

// A Rename is a field whose column has another name.
type Rename struct{ From, To string }

// Name returns the snake_case name, which needs no quotes in SQL, for a field's name:
// "Primary Type" gives primary_type, isRobot is_robot, and user user_. Without a letter or digit it is "".
func Name(field string) string {
	const enough = 1 << 10 // of a field, to fill a name
	var name strings.Builder
	for _, word := range strings.FieldsFunc(norm.NFC.String(field[:min(len(field), enough)]), isPunctuation) {
		letters := []rune(word)
		for i, r := range letters {
			if name.Len() > 0 && (i == 0 || startsWord(letters[i-1], r, letters[i+1:])) {
				name.WriteByte('_')
			}
			name.WriteRune(unicode.ToLower(r))
		}
	}
	s := name.String()
	switch {
	case slices.Contains(reserved, s):
		s += "_"
	case s != "" && s[0] <= '9':
		s = "_" + s
	}
	return clipName(s, types.MaxNameBytes)
}

func isPunctuation(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) }

// startsWord finds the R of isRobot and the S of HTTPStatus, but not the D of IDs.
func startsWord(before, r rune, after []rune) bool {
	return unicode.IsUpper(r) && (unicode.IsLower(before) || len(after) > 0 && unicode.IsLower(after[0]) && (len(after) > 1 || after[0] != 's'))
}

func clipName(name string, size int) string {
	return strings.ToValidUTF8(name[:min(len(name), size)], "")
}

var symbolWords = strings.NewReplacer("%", " pct ", "#", " num ", "+", " plus ", "<", " lt ", ">", " gt ",
	"$", " dollar ", "€", " euro ", "£", " pound ", "¥", " yen ")

// wordyName is Name with words for symbols, or "" if the field has none.
func wordyName(field string) string {
	if wordy := symbolWords.Replace(field); wordy != field {
		return Name(wordy)
	}
	return ""
}

// Names gives each field of a header a name of its own: growth_pct for "Growth %" beside "Growth", column_3 for
// a third field that has none, and total_2 for a second total. Numbers go by spelling, the shortest first, so that
// _id and id keep their names in a file that has them the other way round.
func Names(fields []string) []string {
	names, turns := make([]string, len(fields)), make([]int, len(fields))
	rivals, uses := map[string]int{}, map[string]int{}
	for i, field := range fields {
		names[i], turns[i] = Name(field), i
		rivals[names[i]]++
	}
	slices.SortStableFunc(turns, func(i, j int) int {
		a, b := strings.TrimSpace(fields[i]), strings.TrimSpace(fields[j])
		return cmp.Or(len(a)-len(b), strings.Compare(a, b))
	})
	for _, i := range turns {
		base := names[i]
		if base == "" || rivals[base] > 1 {
			base = cmp.Or(wordyName(fields[i]), base)
		}
		if base == "" {
			base = "column_" + strconv.Itoa(i+1)
		}
		name := base
		for uses[name] > 0 {
			uses[base]++
			suffix := "_" + strconv.Itoa(uses[base])
			name = clipName(strings.TrimSuffix(base, "_"), types.MaxNameBytes-len(suffix)) + suffix
		}
		names[i], uses[name] = name, 1
	}
	return names
}

// Match returns the position of each field's column, or -1. A column is matched at most once: by its exact
// name if possible, else by the field's snake_case name, with words for its symbols and then without, else by that
// without underscores (ISROBOT).
func Match(fields []string, columns []catalog.Column) []int {
	positions, taken := slices.Repeat([]int{-1}, len(fields)), make([]bool, len(columns))
	pair := func(fieldNames, columnNames []string) {
		free := map[string]int{}
		for position, name := range slices.Backward(columnNames) {
			if !taken[position] {
				free[name] = position
			}
		}
		for i, name := range fieldNames {
			if position, found := free[name]; found && positions[i] < 0 && !taken[position] {
				positions[i], taken[position] = position, true
			}
		}
	}
	fieldNames, columnNames := Names(fields), catalog.Names(columns)
	if caseDistinguishes(fields, columnNames) {
		pair(fields, columnNames)
	}
	wordyNames, sorted := make([]string, len(fields)), slices.Sorted(slices.Values(fieldNames))
	for i, field := range fields {
		wordy := wordyName(field)
		if _, isTaken := slices.BinarySearch(sorted, wordy); !isTaken {
			wordyNames[i] = wordy
		}
	}
	pair(wordyNames, columnNames)
	pair(fieldNames, columnNames)
	columnNames = Names(columnNames)
	pair(fieldNames, columnNames)
	pair(withoutUnderscores(fieldNames), withoutUnderscores(columnNames))
	return positions
}

// caseDistinguishes reports whether a column was given a field's own spelling, with quotes. Otherwise
// the fields "Total" and "total" must go to total and total_2, as they did when they made the table.
func caseDistinguishes(fields, columnNames []string) bool {
	return slices.ContainsFunc(columnNames, func(name string) bool { return Name(name) != name && slices.Contains(fields, name) })
}

func withoutUnderscores(names []string) []string {
	for i, name := range names {
		names[i] = strings.ReplaceAll(name, "_", "")
	}
	return names
}
