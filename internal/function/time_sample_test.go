package function

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/types"
)

const (
	clockFields = `HH|HH12|hh24|HH24|MI|SS|MS|US|FF1|FF4|SSSS|AM|a.m.|P.M.|pm|YYYY|Y,YYY|YYY|yy|Y|CC|Q|MM|RM|rm|WW|W|DDD|DD|FX|"at"|\"|é|T`
	dateFields  = `BC|a.d.|MONTH|Month|month|MON|Mon|mon|DAY|Day|day|DY|Dy|dy|D|ID|TZ|tz|TZH|TZM|OF`
	isoFields   = `IYYY|IY|I|IW|IDDD|J`

	numberPatterns = `|9|999|0999|9990|99.99|990.00|.999|9.|0.9|9,999,999|9G999D99|999,990.09|S999|999S|S99.9|99.9S|99S.9|MI999|999MI|` +
		`PL999|999.9PL|SG999|99SG9|999PR|990.99PR|L999|$9,999.99|999TH|9999th|99.9%|"no. "999|9 9 9|99999999999999999999.9999999999|9.9.9|S9S|PR9`
)

// textsByPattern has a pattern, then texts to read by it.
var textsByPattern = []string{
	`YYYY-MM-DD|2024-03-05|2024/3/5| 2024 - 03 -05 x|2023-02-29|2024-13-01|2024-00-00|20240305|-44-03-15|2024|abc||99999999999-01-01|0001-01-01|9999-12-31`,
	`YYYYMMDD|20240305|2024035|202403|2024-03-05|24|20241332`,
	`YYYY-MM-DD HH24:MI:SS|2024-03-10 02:30:00|2024-11-03 01:30:00|2018-11-04 00:10|2024-03-05 24:00:00|2024-03-05T10:11:12|2024-03-05 10:60:00`,
	`YYYY-MM-DD"T"HH24:MI:SS.MS|2024-03-05T10:11:12.5|2024-03-05T10:11:12.123|2024-03-05 10:11:12.05|2024-03-05T10:11:12.1234`,
	`HH24:MI:SS.US|10:11:12.000123|10:11:12.5|1:2:3.1234567`, `YYYY SS.FF2|2024 12.345|2024 59.999|2024 1.5`, `YYYY SSSS|2024 3725|2024 86400`,
	`MM/DD/YY HH12:MI AM|03/05/24 12:00 AM|3/5/69 12:30 pm|3/5/70 1:05 PM|3/5/1970 13:05 PM|3/5/24 1:05 XM|3/5/24`,
	`DD Mon YYYY|05 Mar 2024|5 MARCH 2024|5  dec  24|5 Mrz 2024|31 Apr 2024`, `Day, Month DDth, Y|Tuesday, March 5th, 4|friday, MAY 21st, 2021|Tue, May 1st, 1`,
	`FXYYYY MON DD|2024 MAR 05|2024  MAR 05|2024-MAR-5`, `FMMMFMDD|0305|3 5`, `YYYY RM DD|2024 VIII 5|2024 xii 31|2024 Z 1`, `YYY BC|044 BC|519 AD|520 AD`,
	`YYYY DDD|2024 366|2023 366|2024 60|0 60`, `YYYY-MM-W|2024-03-2|2024-02-6`, `YYYY WW Q|2024 10 1|2024 54 4`, `J|2460375|0|1`,
	`IYYY-IW-ID|2024-10-2|2020-53-7|2021-01|2021-1-1`, `IYYY IDDD|2021 1|2020 371`, `IYYY-MM|2024-03`, `YYYY YYYY|2024 2024|2024 2025`,
	`YYYY-MM-DD HH24:MI TZH:TZM|2024-03-05 10:11 +05:30|2024-03-05 10:11 -08:00|2024-03-05 10:11-03|2024-03-05 10:11 16:00`,
	`YYYY-MM-DD HH24:MIOF|2024-03-05 10:11+05:30|2024-03-05 10:11-08`, `YYYY-MM-DD HH24 TZ|2024-03-05 10 PST|2024-03-05 10 utc|2024-03-05 10 +02|2024-03-05 10 XYZ`,
}

// fittingArguments returns arguments for the functions that would refuse nearly all random ones, or else nil.
func (s sampler) fittingArguments(f *Func) []string {
	args := make([]string, len(f.Args))
	for i, t := range f.Args {
		args[i] = s.value(t.Kind)
	}
	zone := s.oneOf(strings.Join(testZones, "|"))
	switch k := f.Args[0].Kind; {
	case f.Name == "to_char" && slices.Contains([]types.Kind{timestamp, timestamptz, interval}, k):
		args[1] = s.timePattern(k)
	case f.Name == "to_char":
		if s.IntN(2) == 0 {
			args[0] = s.oneOf("|-") + s.oneOf("0|1|2|3|12|21|485|1000|1234567")
		}
		if !k.IsInteger() && s.IntN(2) == 0 {
			args[0] = s.oneOf("|-") + s.oneOf("0.001|0.1|0.5|1.5|12.345|99.999|148.5|1234.5")
		}
		args[1] = s.oneOf("|FM") + s.oneOf(numberPatterns)
	case f.Name == "to_number":
		args = []string{s.oneOf("||| |-|+|<|$") + s.oneOf("|0|12|485|1,234|1,234.56|.5|12.345|1234567|1 2 3|x") + s.oneOf("||||-|+|>|th|%"), s.oneOf("||FM") + s.oneOf(numberPatterns)}
	case k == text && (f.Name == "to_date" || f.Name == "to_timestamp"):
		pattern, texts, _ := strings.Cut(textsByPattern[s.IntN(len(textsByPattern))], "|")
		args = []string{s.oneOf(texts), pattern}
	case strings.HasPrefix(f.Name, "make_timestamp"):
		copy(args, []string{
			s.oneOf("2024|2024|2018|1|9999|-44|0|300000"), s.oneOf("3|11|2|13"), s.oneOf("3|4|10|29|31"),
			s.oneOf("0|1|2|23|24"), s.oneOf("0|0|30|59|60"), s.oneOf("0|0|12.3456789|60|61|NaN"), s.oneOf(zone + "|+2|-03:30|PST|Nowhere"),
		})
	case f.Name == "make_interval" && len(args) == 7:
		args[6] = s.oneOf("0|1.5|-0.0000005|1e12|1e14|NaN")
	case k == interval && (f.Name == "date_bin" || f.Name == "time_bucket"):
		args[0] = s.oneOf("1 us|15 minutes|1 hour|1 day|1 day -1 hour|7 days|1 month|0|-1 hour|" + args[0])
		fallthrough
	case f.Name == "date_add" || f.Name == "date_subtract":
		if len(args) > 2 && f.Args[2].Kind == text {
			args[2] = zone
		}
	case f.Name == "factorial":
		args[0] = fmt.Sprint(s.IntN(50) - 2 + s.IntN(2)*s.IntN(2)*40000)
	default:
		return nil
	}
	return args
}

func (s sampler) timePattern(k types.Kind) (pattern string) {
	fields := clockFields + "|" + dateFields + "|" + isoFields
	if k == interval {
		fields = clockFields + "|Mon"
	}
	for range s.IntN(5) {
		pattern += s.oneOf("|||FM") + s.oneOf(fields) + s.oneOf("|||th|TH") + s.oneOf(" |-|:|, ")
	}
	return pattern
}
