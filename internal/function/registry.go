package function

import (
	"maps"
	"slices"

	"github.com/millrace-db/millrace/internal/reference"
	"github.com/millrace-db/millrace/internal/types"
)

// Short names for signatures.
const (
	boolean     = types.Bool
	int2        = types.Int2
	int4        = types.Int4
	bigint      = types.Int8
	float4      = types.Float4
	float8      = types.Float8
	decimal     = types.Numeric
	text        = types.Text
	varchar     = types.Varchar
	date        = types.Date
	timestamp   = types.Timestamp
	timestamptz = types.TimestampTZ
	interval    = types.Interval
	uuid        = types.UUID
	bpchar      = types.Char
	bytea       = types.Bytea
	timeOfDay   = types.Time
)

var (
	integers = []types.Kind{int2, int4, bigint}
	floats   = []types.Kind{float4, float8}
)

// A topic is a section of the manual.
type topic string

const (
	numbers    topic = "Numbers"
	texts      topic = "Text"
	times      topic = "Dates and times"
	binaries   topic = "Bytes"
	arrays     topic = "Arrays"
	sets       topic = "Sets of rows"
	comparison topic = "Comparison"
	system     topic = "System"
)

// An entry is one row of the manual: the overloads of a name that do the same job.
type entry struct {
	topic       topic
	name        string
	description string
	example     example
	overloads   []*Func
	template    *template
}

// An example is a SQL expression and the text of its result. It is empty for what no expression can call.
type example struct{ sql, result string }

// A template makes overloads for argument lists that cannot be listed. It is tried when no listed overload fits.
type template struct {
	signature   string // for the manual; ", ...)" lets a call use VARIADIC
	instantiate func(name string, args []types.Type) (*Func, error)
}

// registry holds the entries of each name. It is filled by init functions and only read afterwards.
var registry = map[string][]*entry{}

func (t topic) register(name, description string, example example, overloads ...[]*Func) {
	e := &entry{topic: t, name: name, description: description, example: example, overloads: slices.Concat(overloads...)}
	for _, f := range e.overloads {
		f.Name = name
	}
	registry[name] = append(registry[name], e)
}

func (t topic) registerTemplate(name, description string, example example, template template) {
	e := &entry{topic: t, name: name, description: description, example: example, template: &template}
	registry[name] = append(registry[name], e)
}

// Reference lists the overloads of one volatility, and with the Stable ones the templates, for pg_proc.
func Reference(v Volatility) (all []reference.Entry) {
	for _, name := range slices.Sorted(maps.Keys(registry)) {
		for _, e := range registry[name] {
			listed := reference.Entry{Description: e.description}
			if e.template != nil && v == Stable {
				listed.Signatures = []string{e.template.signature}
			}
			for _, f := range e.overloads {
				result := kindName(f.Result.Kind)
				if f.Set != nil && len(f.Set.Columns) > 1 {
					result = "SETOF record"
				} else if f.Set != nil {
					result = "SETOF " + result
				}
				if f.Volatility == v {
					listed.Signatures = append(listed.Signatures, spell(name, f.Args)+" → "+result)
				}
			}
			all = append(all, listed)
		}
	}
	return all
}

// A signature is an overload before it has a result and a kernel.
type signature Func

func takes(args ...types.Kind) signature {
	s := signature{Args: make([]types.Type, len(args))}
	for i, k := range args {
		s.Args[i] = k.Type()
	}
	return s
}

func (s signature) is(v Volatility) signature {
	s.Volatility = v
	return s
}

// inSession marks an overload that reads or changes settings, sessions or the catalog.
func (s signature) inSession() signature {
	s.needsSession = true
	return s
}

func (s signature) withNulls() signature {
	s.SeesNulls = true
	return s
}

// gives completes an overload whose kernel keeps no state.
func (s signature) gives(result types.Kind, kernel Kernel) []*Func {
	return s.prepares(result, func(Site) Kernel { return kernel })
}

// prepares completes an overload that has a kernel for each call site.
func (s signature) prepares(result types.Kind, prepare func(Site) Kernel) []*Func {
	s.Result = result.Type()
	s.Prepare = func(site Site) (Kernel, error) { return prepare(site), nil }
	return []*Func{(*Func)(&s)}
}

// over gathers the overloads for several kinds.
func over(kinds []types.Kind, overloads func(types.Kind) []*Func) []*Func {
	var all []*Func
	for _, k := range kinds {
		all = append(all, overloads(k)...)
	}
	return all
}

// overPairs gathers an overload for every two of the kinds, which are in order of width. It gives the wider.
func overPairs(kinds []types.Kind, prepare func(Site) Kernel) []*Func {
	return over(kinds, func(a types.Kind) []*Func {
		return over(kinds, func(b types.Kind) []*Func { return takes(a, b).prepares(max(a, b), prepare) })
	})
}
