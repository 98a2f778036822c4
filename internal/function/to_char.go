package function

import (
	"cmp"
	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func init() {
	times.register("to_char", "Prints a time or interval by a [pattern](patterns.md). An infinity or an empty pattern gives NULL.",
		example{"to_char(timestamp '2024-03-01 15:04', 'FMMonth FMDDth, HH12:MI am')", "March 1st, 03:04 pm"},
		over([]types.Kind{timestamp, timestamptz, interval}, func(k types.Kind) []*Func {
			return takes(k, text).is(Stable).prepares(text, func(site Site) Kernel { return printTimes(site, k) })
		}))
	times.register("to_timestamp", "Reads an instant by a [pattern](patterns.md).",
		example{"to_timestamp('05 Mar 2024 3:04 PM', 'DD Mon YYYY HH12:MI AM')", "2024-03-05 15:04:00+00"},
		takes(text, text).is(Stable).prepares(timestamptz, func(site Site) Kernel {
			zone := datetime.NewZone(site.Env.Zone)
			return readTimes(site, func(p datetime.Pattern, s string) (int64, error) { return p.ParseTimestamp(s, zone) })
		}))
	times.register("to_date", "Reads a date by a [pattern](patterns.md).", example{"to_date('05/03/24', 'DD/MM/YY')", "2024-03-05"},
		takes(text, text).is(Stable).prepares(date, func(site Site) Kernel { return readTimes(site, datetime.Pattern.ParseDate) }))

	numbers.register("to_char", "Prints a number by a [pattern](patterns.md).", example{"to_char(-1234.5, 'FM999,990.00')", "-1,234.50"},
		over([]types.Kind{int4, bigint, float4, float8, decimal}, func(k types.Kind) []*Func {
			return takes(k, text).is(Stable).prepares(text, func(site Site) Kernel { return printNumbers(site, k) })
		}))
	numbers.register("to_number", "Reads a number by a [pattern](patterns.md).", example{"to_number('12,454.8-', '99G999D9S')", "-12454.8"},
		takes(text, text).is(Stable).prepares(decimal, readNumbers))
}

// maxTemplateBytes bounds the size of a compiled pattern of times or numbers, in which each byte may take 80.
const maxTemplateBytes = 64 << 10

// byTemplate makes the kernel of a function whose second argument is such a pattern.
func byTemplate(site Site, compile func(template string, pace *pacer) (stretch, error)) Kernel {
	pace := newPacer(site)
	run := keyed(site, 1, func(template string) (stretch, error) {
		if len(template) > maxTemplateBytes {
			return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "format pattern is longer than %d bytes", maxTemplateBytes)
		}
		if err := pace.look(); err != nil {
			return nil, err
		}
		return compile(template, pace)
	})
	return func(dst *vector.Vector, args []*vector.Vector) error {
		pace.beginBatch()
		return run.kernel(dst, args)
	}
}

// printEach makes a stretch of a function that appends the text for a row, or returns nil for NULL.
func printEach(pace *pacer, appendRow func(dst []byte, v *vector.Vector, row int) ([]byte, error)) stretch {
	buffer := []byte{}
	return func(dst *vector.Vector, args []*vector.Vector, from, to int) error {
		for row := from; row < to; row++ {
			printed, err := appendRow(buffer[:0], args[0], row)
			if err == nil {
				err = cmp.Or(pace.keep(len(printed)), pace.spend(len(args[1].Strings[row])))
			}
			switch {
			case err != nil:
				return err
			case printed == nil:
				dst.Strings[row] = ""
				dst.SetNull(row)
			default:
				buffer, dst.Strings[row] = printed, dst.CopyBytes(printed)
			}
		}
		return nil
	}
}

func printTimes(site Site, k types.Kind) Kernel {
	var zone *datetime.Zone
	if k == timestamptz {
		zone = datetime.NewZone(site.Env.Zone)
	}
	return byTemplate(site, func(template string, pace *pacer) (stretch, error) {
		pattern := datetime.NewPattern(template)
		return printEach(pace, func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
			switch {
			case template == "":
			case k == interval && datetime.IsFiniteSpan(v.Pairs[row].Span()):
				return pattern.AppendInterval(dst, v.Pairs[row].Span())
			case k != interval && datetime.IsFinite(v.Ints[row]):
				return pattern.AppendTimestamp(dst, v.Ints[row], zone), nil
			}
			return nil, nil
		}), nil
	})
}

func readTimes(site Site, parse func(datetime.Pattern, string) (int64, error)) Kernel {
	return byTemplate(site, func(template string, pace *pacer) (stretch, error) {
		pattern := datetime.NewPattern(template)
		return onArgument(0, func(dst []int64, texts []string) (err error) {
			for i := 0; i < len(dst) && err == nil; i++ {
				if err = pace.spend(len(template) + len(texts[i])); err == nil {
					dst[i], err = parse(pattern, texts[i])
				}
			}
			return err
		}), nil
	})
}

func printNumbers(site Site, k types.Kind) Kernel {
	const realDigits, doubleDigits = 6, 15
	return byTemplate(site, func(template string, pace *pacer) (stretch, error) {
		pattern, err := numeric.NewPattern(template)
		return printEach(pace, func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
			switch k {
			case float4:
				return pattern.AppendFloat(dst, v.Floats[row], realDigits), nil
			case float8:
				return pattern.AppendFloat(dst, v.Floats[row], doubleDigits), nil
			case decimal:
				return pattern.Append(dst, v.Decimals[row]), nil
			}
			return pattern.Append(dst, whole(v.Ints[row])), nil
		}), err
	})
}

func readNumbers(site Site) Kernel {
	return byTemplate(site, func(template string, pace *pacer) (stretch, error) {
		pattern, err := numeric.NewPattern(template)
		return func(dst *vector.Vector, args []*vector.Vector, from, to int) (err error) {
			for row := from; row < to && err == nil; row++ {
				if template == "" {
					dst.SetNull(row)
				} else if dst.Decimals[row], err = pattern.Parse(args[0].Strings[row]); err == nil {
					err = pace.spend(len(template))
				}
			}
			return err
		}, err
	})
}
