package millrace

import (
	"database/sql/driver"
	"fmt"
	"reflect"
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
		text, isNull, err := textOf(arg)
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

func textOf(arg any) (text string, isNull bool, err error) {
	switch x := arg.(type) {
	case time.Duration:
		return fmt.Sprintf("%d microseconds", x.Microseconds()), false, nil
	case [16]byte:
		return fmt.Sprintf("%x", x), false, nil
	case driver.Valuer:
	default:
		if pointer := reflect.ValueOf(arg); pointer.Kind() == reflect.Pointer && !pointer.IsNil() {
			return textOf(pointer.Elem().Interface())
		}
	}
	value, err := driver.DefaultParameterConverter.ConvertValue(arg)
	switch x := value.(type) {
	case []byte:
		return string(x), x == nil, err
	case time.Time:
		return x.Format("2006-01-02 15:04:05.999999-07:00:00"), false, err
	}
	return fmt.Sprint(value), value == nil, err
}
