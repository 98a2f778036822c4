package bind

import (
	"math"
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// text returns the one value that an option must have.
func text(o ast.Option) string {
	if !o.HasValue || o.Columns != nil {
		failf(o.At(), sqlerr.SyntaxError, "%s requires a parameter", o.Name)
	}
	return o.Value
}

// isOn reads a boolean option, which is true if it has no value.
func isOn(o ast.Option) bool {
	value := strings.ToLower(o.Value)
	if value == "false" || value == "off" || value == "0" {
		return false
	}
	if o.HasValue && value != "true" && value != "on" && value != "1" {
		failf(o.At(), sqlerr.SyntaxError, "%s requires a Boolean value", o.Name)
	}
	return true
}

func refuseOptionIf(refused bool, command string, o ast.Option) {
	if refused {
		fail(o.At(), sqlerr.Unsupported("%s option %s", command, strings.TrimSpace(strings.ToUpper(o.Name)+" "+o.Value)))
	}
}

// refuseRepeats fails if an option is given twice, unless it is one of those that may be.
func refuseRepeats(list []ast.Option, may ...string) {
	seen := map[string]bool{}
	for _, o := range list {
		if seen[o.Name] && !slices.Contains(may, o.Name) {
			failf(o.At(), sqlerr.SyntaxError, "conflicting or redundant options")
		}
		seen[o.Name] = true
	}
}

// positiveSpan reads an option's interval as microseconds, with months of 30 days.
func positiveSpan(o ast.Option) int64 {
	span, err := datetime.ParseInterval(text(o), datetime.Second)
	const longest, day = 1000 * 366, 86400e6
	days := 30*int64(span.Months) + int64(span.Days)
	if rough := float64(days) + float64(span.Micros)/day; err != nil || rough <= 0 || max(rough, math.Abs(float64(days))) > longest {
		refuseValue(o, "Give an interval above zero and up to 1000 years, such as '7 days'.")
	}
	return days*day + span.Micros
}

func refuseValue(o ast.Option, hint string) {
	fail(o.At(), sqlerr.New(sqlerr.InvalidParameterValue, "invalid value for option %s: %q", o.Name, o.Value).WithHint("%s", hint))
}
