package setting

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

func invalidValue(name, value string) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "invalid value for parameter %q: %q", name, value)
}

func cannotHonour(name, value, supported string) error {
	return sqlerr.Unsupported("%s = '%s'", name, value).WithHint("Millrace supports %s.", supported)
}

func anyText(_, value string) (string, error) { return value, nil }

func only(supported string) func(name, value string) (string, error) {
	return func(name, value string) (string, error) {
		if !strings.EqualFold(value, supported) {
			return "", cannotHonour(name, value, supported)
		}
		return supported, nil
	}
}

func oneOf(choices ...string) func(name, value string) (string, error) {
	return func(name, value string) (string, error) {
		if !slices.Contains(choices, strings.ToLower(value)) {
			return "", invalidValue(name, value).WithHint("Available values: %s.", strings.Join(choices, ", "))
		}
		return strings.ToLower(value), nil
	}
}

func checkBool(name, value string) (string, error) {
	switch strings.ToLower(value) {
	case "on", "true", "t", "yes", "y", "1":
		return "on", nil
	case "off", "false", "f", "no", "n", "0":
		return "off", nil
	}
	return "", sqlerr.New(sqlerr.InvalidParameterValue, "parameter %q requires a Boolean value", name)
}

// always is only, for a Boolean in any spelling.
func always(supported string) func(name, value string) (string, error) {
	return func(name, value string) (string, error) {
		value, err := checkBool(name, value)
		if err != nil {
			return "", err
		}
		return only(supported)(name, value)
	}
}

// checkEncoding also accepts SQL_ASCII, by which a client asks for no conversion.
func checkEncoding(name, value string) (string, error) {
	switch strings.ToUpper(strings.NewReplacer("-", "", "_", "", "'", "").Replace(value)) {
	case "UTF8", "UNICODE":
		return "UTF8", nil
	case "SQLASCII":
		return "SQL_ASCII", nil
	}
	return "", cannotHonour(name, value, "UTF8")
}

func checkDateStyle(name, value string) (string, error) {
	for word := range strings.SplitSeq(value, ",") {
		if !slices.Contains([]string{"iso", "mdy", "us", "default"}, strings.ToLower(strings.TrimSpace(word))) {
			return "", cannotHonour(name, value, "ISO, MDY")
		}
	}
	return "ISO, MDY", nil
}

// checkSearchPath allows schemas that do not exist. They are passed over, as in PostgreSQL.
func checkSearchPath(name, value string) (string, error) {
	if _, ok := ParsePath(value); !ok {
		return "", invalidValue(name, value).WithDetail("List syntax is invalid.")
	}
	return value, nil
}

var pathEntry = regexp.MustCompile(`^\s*(?:"((?:[^"]|"")*)"|([^\s",]+))\s*(?:,|$)`)

// ParsePath returns the schemas that a value of search_path names.
func ParsePath(list string) (schemas []string, ok bool) {
	for list = strings.TrimSpace(list); list != ""; {
		match := pathEntry.FindStringSubmatch(list)
		if match == nil {
			return nil, false
		}
		schema := strings.ReplaceAll(match[1], `""`, `"`) + strings.ToLower(match[2])
		if list = list[len(match[0]):]; schema != "$user" { // the user's name is that of the system's schema
			schemas = append(schemas, schema)
		}
	}
	return schemas, true
}

func checkFloatDigits(name, value string) (string, error) {
	digits, err := strconv.Atoi(value)
	switch {
	case err != nil || digits < -15 || digits > 3:
		return "", invalidValue(name, value)
	case digits < 1:
		return "", cannotHonour(name, value, "1, 2 and 3, which print floats exactly")
	}
	return strconv.Itoa(digits), nil
}

func checkIsolation(name, value string) (string, error) {
	if strings.EqualFold(value, "serializable") {
		return "", sqlerr.Unsupported("isolation level SERIALIZABLE").WithHint("Use REPEATABLE READ.")
	}
	return oneOf("read uncommitted", "read committed", RepeatableRead)(name, value)
}

func checkZone(name, value string) (string, error) {
	zone, err := datetime.SettingZone(value)
	if err != nil {
		return "", invalidValue(name, value)
	}
	return zone.String(), nil
}

// timeUnits is largest first, since a timeout is shown in the largest unit that divides it.
var timeUnits = []struct {
	name   string
	millis float64
}{{"d", 86_400_000}, {"h", 3_600_000}, {"min", 60_000}, {"s", 1000}, {"ms", 1}, {"", 1}, {"us", 0.001}}

// ParseMillis reads a timeout, which is in milliseconds unless it has a unit.
func ParseMillis(value string) (millis float64, ok bool) {
	for _, unit := range timeUnits {
		if number, found := strings.CutSuffix(strings.TrimSpace(value), unit.name); found {
			if x, err := strconv.ParseFloat(strings.TrimSpace(number), 64); err == nil {
				millis = math.RoundToEven(x * unit.millis)
				return millis, 0 <= millis && millis <= math.MaxInt32
			}
		}
	}
	return 0, false
}

func checkTimeout(name, value string) (string, error) {
	millis, ok := ParseMillis(value)
	if !ok {
		return "", invalidValue(name, value).WithHint("Give up to 24 days, in us, ms, s, min, h or d.")
	}
	for _, unit := range timeUnits {
		if millis > 0 && math.Mod(millis, unit.millis) == 0 {
			return strconv.Itoa(int(millis/unit.millis)) + unit.name, nil
		}
	}
	return "0", nil
}

func checkSlowQuery(name, value string) (string, error) {
	if strings.TrimSpace(value) == "-1" {
		return "-1", nil
	}
	return checkTimeout(name, value)
}

func noTimeout(name, value string) (string, error) {
	value, err := checkTimeout(name, value)
	if err != nil {
		return "", err
	}
	return only("0")(name, value)
}
