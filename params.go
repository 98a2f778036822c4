package millrace

import (
	"database/sql/driver"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// bind converts arguments to the types that the statement gives its parameters. They go by way of their text
// forms, and so meet the same checks as a value from any other client.
func bind(params []types.Type, args []any) ([]*vector.Vector, error) {
	if len(args) != len(params) {
		return nil, sqlerr.New(sqlerr.ProtocolViolation, "the statement has %d parameters, but got %d arguments",
			len(params), len(args))
	}
	values := make([]*vector.Vector, len(args))
	for i, arg := range args {
		text, isNull, err := textOf(arg, params[i])
		switch {
		case err != nil:
			err = sqlerr.New(sqlerr.DatatypeMismatch, "%w", err)
		case isNull:
			values[i] = vector.Null(params[i])
		default:
			values[i], err = format.ParseValue(params[i], time.UTC, text)
		}
		if err != nil {
			return nil, sqlerr.From(err).In("parameter $%d", i+1)
		}
	}
	return values, nil
}

func textOf(arg any, t types.Type) (text string, isNull bool, err error) {
	switch x := arg.(type) {
	case nil:
		return "", true, nil
	case string:
		return x, false, nil
	case []byte:
		if t.Kind == types.Bytea {
			return `\x` + hex.EncodeToString(x), x == nil, nil
		}
		return string(x), x == nil, nil
	case time.Duration:
		if t.Kind == types.Time {
			return fmt.Sprintf("%d:%02d:%09.6f", x/time.Hour, x%time.Hour/time.Minute, (x % time.Minute).Seconds()), false, nil
		}
		return fmt.Sprintf("%d microseconds", x.Microseconds()), false, nil
	case [16]byte:
		return fmt.Sprintf("%x", x), false, nil
	case driver.Valuer:
	default:
		switch v := reflect.ValueOf(arg); {
		case (v.Kind() == reflect.Pointer || v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.IsNil():
			return "", true, nil
		case v.Kind() == reflect.Pointer:
			return textOf(v.Elem().Interface(), t)
		case t.Kind == types.JSONB:
			document, err := json.Marshal(arg)
			return string(document), false, err
		case t.IsArray() && v.Kind() == reflect.Slice:
			text, err = arrayText(v, t.Elem())
			return text, false, err
		}
	}
	value, err := driver.DefaultParameterConverter.ConvertValue(arg)
	switch x := value.(type) {
	case []byte:
		return textOf(x, t)
	case time.Time:
		return x.Format("2006-01-02 15:04:05.999999-07:00:00"), false, err
	}
	return fmt.Sprint(value), value == nil, err
}

var elementEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func arrayText(slice reflect.Value, element types.Type) (string, error) {
	texts := make([]string, slice.Len())
	for i := range texts {
		text, isNull, err := textOf(slice.Index(i).Interface(), element)
		if err != nil {
			return "", err
		}
		if texts[i] = "NULL"; !isNull {
			texts[i] = `"` + elementEscapes.Replace(text) + `"`
		}
	}
	return "{" + strings.Join(texts, ",") + "}", nil
}
