package function

import (
	"cmp"
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/regex"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

const patterns topic = "Regular expressions"

func init() {
	patterns.register("~", "Whether a part of the text matches a pattern.", example{`'mill race' ~ '\mr.ce$'`, "t"}, regexOperator("", true))
	patterns.register("~*", "`~` without regard to case.", example{"'Millrace' ~* '^m'", "t"}, regexOperator("i", true))
	patterns.register("!~", "The opposite of `~`.", example{"'Millrace' !~ '^m'", "t"}, regexOperator("", false))
	patterns.register("!~*", "The opposite of `~*`.", example{"'Millrace' !~* '^m'", "f"}, regexOperator("i", false))
	patterns.register("regexp_like", "`~` with flags.", example{"regexp_like('A', 'a', 'i')", "t"},
		regexFunction(boolean, (*search).like, 2, flagsParameter))
	patterns.register("regexp_count", "Number of matches, from a start on. Flags come last.", example{"regexp_count('banana', 'an')", "2"},
		regexFunction(int4, (*search).count, 2, startParameter, flagsParameter))
	patterns.register("regexp_instr", "Where a match is, or 0. Then: start, which match, 1 for its end, flags, which group.",
		example{"regexp_instr('banana', 'an', 1, 2)", "4"},
		regexFunction(int4, (*search).position, 2, startParameter, nthParameter, endParameter, flagsParameter, groupParameter))
	patterns.register("regexp_substr", "The text of a match. Then: start, which match, flags, which group.",
		example{`regexp_substr('a1 b22', '\d+', 1, 2)`, "22"},
		regexFunction(text, (*search).part, 2, startParameter, nthParameter, flagsParameter, groupParameter))
	patterns.register("substring", "The first group of the first match, or the match if there are no groups.",
		example{"substring('id=42;' FROM '=([0-9]+)')", "42"}, regexFunction(text, (*search).firstGroup, 2))
	patterns.register("regexp_match", "The groups of the first match, or the match if there are none. Flags come last.",
		example{`regexp_match('k=v', '(\w)=(\w)')`, "{k,v}"}, regexFunction(text.Array(), (*search).match, 2, flagsParameter))
	patterns.register("regexp_replace", "Replaces the first match, or each with the flag `g`. `\\1` stands for a group and `\\&` for the match. "+
		"Then: flags, or else start, which match (0 for all), flags.", example{`regexp_replace('a1b2', '(\d)', '<\1>', 'g')`, "a<1>b<2>"},
		regexFunction(text, (*search).replace, 3, replacementParameter, flagsParameter),
		regexFunction(text, (*search).replace, 4, replacementParameter, startParameter, nthParameter, flagsParameter))
	patterns.register("regexp_split_to_array", "The pieces between matches. Flags come last.", example{`regexp_split_to_array('a  b', '\s+')`, "{a,b}"},
		regexFunction(text.Array(), (*search).split, 2, flagsParameter))
	patterns.register("regexp_matches", "`regexp_match` as a row, or a row for each match with the flag `g`.",
		example{"(SELECT count(*) FROM regexp_matches('banana', 'a', 'g'))", "3"}, regexSet("regexp_matches", text.Array(), (*search).nextGroups))
	patterns.register("regexp_split_to_table", "A row for each piece between matches.",
		example{"(SELECT max(p) FROM regexp_split_to_table('a,b', ',') AS p)", "b"}, regexSet("regexp_split_to_table", text, (*search).nextPiece))
}

// A regexParameter is one that can follow the text and the pattern, under PostgreSQL's name for it.
type regexParameter string

const (
	replacementParameter regexParameter = "replacement"
	flagsParameter       regexParameter = "flags"
	startParameter       regexParameter = "start"
	nthParameter         regexParameter = "n"
	endParameter         regexParameter = "endoption"
	groupParameter       regexParameter = "subexpr"
)

// maxPatterns bounds the compiled patterns that a call site remembers, as does maxKeyBytes.
const maxPatterns = 16

// A regexCache compiles a pattern when a row first has it, so a bad one that no row reaches is not an error.
type regexCache struct {
	pace     *pacer
	compiled map[regexKey]*regex.Regexp
	keyBytes int
	lastKey  regexKey
	last     *regex.Regexp
}

type regexKey struct{ pattern, flags string }

func (c *regexCache) get(pattern, flags string) (_ *regex.Regexp, err error) {
	if c.last != nil && c.lastKey == (regexKey{pattern, flags}) {
		return c.last, nil
	}
	c.lastKey = regexKey{strings.Clone(pattern), strings.Clone(flags)}
	if c.last = c.compiled[c.lastKey]; c.last != nil {
		return c.last, nil
	}
	var options regex.Options
	for _, flag := range flags {
		if flag != 'g' && !options.Set(flag) {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, `invalid regular expression option: "%c"`, flag)
		}
	}
	if c.compiled == nil || len(c.compiled) == maxPatterns || c.keyBytes > maxKeyBytes {
		c.compiled, c.keyBytes = map[regexKey]*regex.Regexp{}, 0
	}
	c.keyBytes += len(pattern)
	c.last, err = regex.Compile(c.lastKey.pattern, options, c.pace.spend)
	c.compiled[c.lastKey] = c.last
	return c.last, err
}

func regexOperator(flags string, wanted bool) []*Func {
	return takes(text, text).prepares(boolean, func(site Site) Kernel {
		cache := regexCache{pace: newPacer(site)}
		return keyed(site, 1, func(pattern string) (stretch, error) {
			return onArgument(0, func(dst []int64, xs []string) error {
				re, err := cache.get(pattern, flags)
				if err != nil {
					return err
				}
				for i := range dst {
					dst[i] = bit(!wanted)
				}
				for i := range candidates(xs, probeFor(re.Required(), everyBit)) {
					found, err := re.Matches(xs[i])
					if dst[i] = bit(found == wanted); err != nil {
						return err
					}
				}
				return nil
			}), nil
		}).kernel
	})
}

// regexFunction returns an overload for each number of arguments from required on.
func regexFunction(result types.Kind, fill func(s *search, dst *vector.Vector, row int) error, required int, parameters ...regexParameter) []*Func {
	kinds := []types.Kind{text, text}
	for _, p := range parameters {
		if p == flagsParameter || p == replacementParameter {
			kinds = append(kinds, text)
		} else {
			kinds = append(kinds, int4)
		}
	}
	var overloads []*Func
	overloads = withOptional(result, func(site Site) Kernel {
		s := newSearch(site, overloads[0].Name, parameters)
		return byRow(s.cache.pace, func(dst *vector.Vector, args []*vector.Vector, row int) error {
			if err := s.read(args, row); err != nil {
				return err
			}
			return fill(s, dst, row)
		})
	}, required, kinds...)
	return overloads
}

func regexSet(name string, result types.Kind, next func(*search) (string, bool, error)) []*Func {
	prepare := func(site Site) Cursor {
		return regexCursor{newSearch(site, name, []regexParameter{flagsParameter}), next}
	}
	return slices.Concat(takes(text, text).yields(prepare, setOf(result)), takes(text, text, text).yields(prepare, setOf(result)))
}

type regexCursor struct {
	*search
	next func(*search) (string, bool, error)
}

func (c regexCursor) Open(args []*vector.Vector, row int) error {
	err := c.read(args, row)
	if err == nil {
		c.begin()
	}
	return err
}

func (c regexCursor) Next(dst []*vector.Vector, limit int) (n int, _ error) {
	c.cache.pace.continueBatch(dst[0])
	for ; n < limit; n++ {
		value, found, err := c.next(c.search)
		if err = cmp.Or(err, c.cache.pace.keep(len(value))); err != nil || !found {
			return n, err
		}
		vector.Push(dst[0], value)
	}
	return n, nil
}
