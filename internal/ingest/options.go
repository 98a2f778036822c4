package ingest

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/fileformat"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
)

// Options say what would otherwise be found out or assumed. The zero value leaves everything to the files.
// Readers share them and do not change them.
type Options struct {
	Format    fileformat.Format // one that has a reader of its own
	Delimiter byte
	Quote     *byte // 0 if nothing is quoted
	Escape    *byte // what precedes a quote inside quotes; 0 if it is doubled
	Header    *bool
	Skip      *int     // lines before the header
	Footer    *bool    // false if a last row that looks like totals is data
	Trim      *bool    // false to keep the spaces round unquoted text
	Nulls     []string // unquoted texts that mean NULL in a column of any type
	// Encoding is nil for UTF-8. A byte-order mark wins over it.
	Encoding     encoding.Encoding
	DateOrder    *datetime.Order
	Decimal      byte           // '.' or ','
	Thousands    *string        // "" if digits are not grouped
	Zone         *time.Location // of a time that names none; nil unless the user gave one
	Types        []ColumnType
	MaxExpansion int64 // of a compressed file, in times its size

	// Literal is for one of many small files that a program writes, each of which must be read as the others are.
	// In CSV, "" is then always text, and a line of empty fields is a row if the columns allow it.
	Literal bool

	Records  string        // the keys, joined by dots, that lead to the array of a JSON file's rows
	Document string        // the column that takes each JSON record whole
	Epoch    time.Duration // the unit of a JSON number that goes to a date or a timestamp

	// Warn takes what the user should know although the load goes on. It may be nil; see Warning.
	Warn func(*sqlerr.Error)
	// Progress is told, of the files' stored bytes, how many are done. It may be nil.
	Progress func(done, total int64)
}

// A ColumnType overrides inference. Column matches a field as a table's column would.
type ColumnType struct {
	Column string
	Type   types.Type
}

// Warning passes a warning on, if anyone listens. Readers may call it from any goroutine.
func (o *Options) Warning(warning *sqlerr.Error) {
	if o.Warn != nil {
		o.Warn(warning)
	}
}

// A Setting is an option as the user gave it: a flag, an option of COPY or an argument of read_csv.
type Setting struct{ Name, Value string }

// An Option describes a name that ParseOptions knows. Its flag has hyphens for underscores.
type Option struct {
	Name, Usage string
	Repeats     bool
	set         func(o *optionParser, value string) error
}

type optionParser struct {
	Options
	parseType func(string) (types.Type, error)
}

// FormatNames are the values of the option format that help and messages offer.
var FormatNames = slices.Insert(fileformat.AllNames(), 1, "tsv")

// KnownOptions lists every option.
var KnownOptions = []Option{
	{Name: "format", Usage: FormatNames.String() + "; text and binary are PostgreSQL's (default: by each file's content and name)", set: (*optionParser).setFormat},
	{Name: "delimiter", Usage: "the character between fields, or tab (default: guessed)", set: func(o *optionParser, v string) (err error) {
		if o.Delimiter, err = character(v); err == nil && o.Delimiter == 0 {
			err = errNotCharacter
		}
		return err
	}},
	{Name: "quote", Usage: "the character round quoted fields, or none (default: guessed)", set: func(o *optionParser, v string) error {
		c, err := character(v)
		o.Quote = &c
		return err
	}},
	{Name: "escape", Usage: "the character before a quote inside quotes, or none if quotes are doubled (default: guessed)", set: func(o *optionParser, v string) error {
		c, err := character(v)
		o.Escape = &c
		return err
	}},
	{Name: "header", Usage: "true if the first row names the columns, false if not (default: guessed)", set: func(o *optionParser, v string) error {
		return setSwitch(&o.Header, v)
	}},
	{Name: "footer", Usage: "false to load a last row that looks like totals or a note (default: it is left out, with a warning)", set: func(o *optionParser, v string) error {
		return setSwitch(&o.Footer, v)
	}},
	{Name: "trim", Usage: "false to keep the spaces round unquoted text", set: func(o *optionParser, v string) error {
		return setSwitch(&o.Trim, v)
	}},
	{Name: "skip", Usage: "the number of title lines before the header (default: guessed)", set: func(o *optionParser, v string) error {
		n, err := wholeNumber(v, 0)
		o.Skip = &n
		return err
	}},
	{Name: "null", Usage: "a text that means NULL in every column; may be repeated", Repeats: true, set: func(o *optionParser, v string) error {
		o.Nulls = append(o.Nulls, v)
		return nil
	}},
	{Name: "encoding", Usage: "such as windows-1252, shift_jis or utf-16le (default: UTF-8, or by the byte-order mark)", set: (*optionParser).setEncoding},
	{Name: "date_order", Usage: "mdy, dmy or ymd, for dates like 01/02/03 (default: by the file's other dates)", set: func(o *optionParser, v string) error {
		order, err := oneOf(v, "mdy, dmy or ymd", map[string]datetime.Order{"mdy": datetime.MonthFirst, "dmy": datetime.DayFirst, "ymd": yearFirst})
		o.DateOrder = &order
		return err
	}},
	{Name: "decimal", Usage: "the decimal mark, a point or a comma (default: guessed)", set: func(o *optionParser, v string) (err error) {
		o.Decimal, err = oneOf(v, "a point or a comma", map[string]byte{".": '.', "point": '.', ",": ',', "comma": ','})
		return err
	}},
	{Name: "thousands", Usage: "the mark between groups of digits, or none (default: guessed)", set: func(o *optionParser, v string) error {
		mark, err := oneOf(v, "a comma, a point, a space, an apostrophe or none", map[string]string{
			"": "", "none": "", ",": ",", "comma": ",", ".": ".", "point": ".", " ": " ", "space": " ", "'": "'",
		})
		o.Thousands = &mark
		return err
	}},
	{Name: "timezone", Usage: "the zone of times that name none, such as America/Chicago or -06:00", set: (*optionParser).setZone},
	{Name: "type", Usage: "column=type, in place of the inferred type; may be repeated", Repeats: true, set: (*optionParser).addTypes},
	{Name: "records", Usage: "the key of the array that holds the rows of a JSON file, such as data or hits.hits", set: func(o *optionParser, v string) error {
		o.Records = v
		return nil
	}},
	{Name: "document", Usage: "a jsonb column that takes each JSON record whole, in place of a column for each key", set: func(o *optionParser, v string) error {
		o.Document = v
		return nil
	}},
	{Name: "epoch", Usage: "s, ms, us or ns: the unit of JSON numbers that go to a date or a timestamp", set: func(o *optionParser, v string) (err error) {
		o.Epoch, err = oneOf(v, "s, ms, us or ns", map[string]time.Duration{"s": time.Second, "ms": time.Millisecond, "us": time.Microsecond, "ns": time.Nanosecond})
		return err
	}},
	{Name: "max_expansion", Usage: "how many times its size a compressed file may unpack to, beyond 512 MiB (default 200)", set: func(o *optionParser, v string) error {
		n, err := wholeNumber(v, 1)
		o.MaxExpansion = int64(n)
		return err
	}},
}

// ParseOptions checks settings and gathers them. parseType reads the name of a SQL type, such as numeric(12,2).
func ParseOptions(settings []Setting, parseType func(string) (types.Type, error)) (*Options, error) {
	o, given := &optionParser{parseType: parseType}, map[string]bool{}
	for _, s := range settings {
		i := slices.IndexFunc(KnownOptions, func(known Option) bool { return s.Name == known.Name || s.Name == unreserved[known.Name] })
		if i < 0 {
			return nil, unknownOption(s.Name)
		}
		if s.Name = KnownOptions[i].Name; given[s.Name] && !KnownOptions[i].Repeats {
			return nil, sqlerr.New(sqlerr.SyntaxError, "option %q is given twice", s.Name)
		}
		given[s.Name] = true
		var wanted wantedValue
		if err := KnownOptions[i].set(o, s.Value); errors.As(err, &wanted) {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "%s must be %s, not %q", s.Name, wanted, s.Value)
		} else if err != nil {
			return nil, err
		}
	}
	switch {
	case o.Quote != nil && *o.Quote != 0 && *o.Quote == o.Delimiter, o.Quote == nil && o.Delimiter == '"':
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "delimiter and quote must be different")
	case o.Thousands != nil && *o.Thousands == string(o.Decimal):
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "decimal and thousands must be different")
	}
	return &o.Options, nil
}

func unknownOption(name string) error {
	var names []string
	for _, known := range KnownOptions {
		names = append(names, known.Name)
	}
	e := sqlerr.New(sqlerr.SyntaxError, "option %q not recognized", name)
	if e.Hint = sqlerr.Suggest(name, names); e.Hint == "" {
		e.Hint = "The options for reading files are: " + strings.Join(names, ", ") + "."
	}
	return e
}

// A wantedValue says what an option's value should have been.
type wantedValue string

func (w wantedValue) Error() string { return string(w) }

const errNotCharacter = wantedValue("one ASCII character other than a line end")

func oneOf[T any](value string, wanted wantedValue, choices map[string]T) (T, error) {
	choice, known := choices[strings.ToLower(value)]
	if !known {
		return choice, wanted
	}
	return choice, nil
}

func setSwitch(option **bool, value string) error {
	on, err := oneOf(value, "true or false", map[string]bool{
		"": true, "true": true, "t": true, "on": true, "yes": true, "1": true, "match": true,
		"false": false, "f": false, "off": false, "no": false, "0": false,
	})
	*option = &on
	return err
}

func wholeNumber(value string, least int) (int, error) {
	n, err := strconv.ParseInt(value, 10, 32)
	if err != nil || int(n) < least {
		return 0, wantedValue(fmt.Sprintf("a whole number, %d or more", least))
	}
	return int(n), nil
}

// character gives 0 for none.
func character(value string) (byte, error) {
	if len(value) == 1 && value[0] < utf8.RuneSelf && value != "\r" && value != "\n" {
		return value[0], nil
	}
	return oneOf(value, errNotCharacter, map[string]byte{"": 0, "none": 0, "tab": '\t', `\t`: '\t', "space": ' '})
}

func (o *optionParser) setFormat(value string) error {
	if strings.EqualFold(value, "tsv") && o.Delimiter == 0 {
		o.Delimiter = '\t'
	}
	if o.Format = fileformat.Named(strings.ToLower(value)).ReadAs(); o.Format == "" {
		return wantedValue(FormatNames.String())
	}
	return nil
}

// setZone counts an offset eastwards, as files do and SET TIME ZONE does not.
func (o *optionParser) setZone(value string) (err error) {
	offset := strings.TrimPrefix(strings.TrimPrefix(strings.ToUpper(value), "UTC"), "GMT")
	if offset != "" && offset[0] <= '9' {
		o.Zone, err = datetime.LiteralZone(offset)
	} else {
		o.Zone, err = datetime.SettingZone(value)
	}
	if err != nil {
		return wantedValue("a name such as America/Chicago, or an offset such as -06:00")
	}
	return nil
}

func (o *optionParser) setEncoding(value string) error {
	name := strings.ToLower(value)
	if page, ok := strings.CutPrefix(name, "win"); ok && !strings.HasPrefix(page, "dows") {
		name = "windows-" + page // PostgreSQL's spelling
	}
	named, err := htmlindex.Get(name)
	if err != nil {
		return sqlerr.New(sqlerr.InvalidParameterValue, "encoding %q is not known", value).
			WithHint("Use a name such as windows-1252, latin1, shift_jis, gbk or utf-16le.")
	}
	if named != unicode.UTF8 { // whose decoder would hide bad bytes
		o.Encoding = named
	}
	return nil
}

// addTypes takes "id=text" or "id=text, price=numeric(12,2)".
func (o *optionParser) addTypes(value string) error {
	column, rest, found := strings.Cut(value, "=")
	if column = strings.TrimSpace(column); !found || column == "" {
		return wantedValue("column=type")
	}
	name, more := rest, ""
	if next := strings.IndexByte(rest, '='); next >= 0 {
		comma := strings.LastIndexByte(rest[:next], ',')
		if comma < 0 {
			return wantedValue("column=type")
		}
		name, more = rest[:comma], rest[comma+1:]
	}
	t, err := o.parseType(strings.TrimSpace(name))
	if err != nil {
		return err
	}
	if slices.ContainsFunc(o.Types, func(c ColumnType) bool { return c.Column == column }) {
		return sqlerr.New(sqlerr.DuplicateColumn, "the type of column %q is given twice", column)
	}
	if o.Types = append(o.Types, ColumnType{column, t}); more != "" {
		return o.addTypes(more)
	}
	return nil
}
