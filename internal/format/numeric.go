package format

import (
	"unsafe"

	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func numericForms(t types.Type, _ locale) forms {
	precision, scale := t.PrecisionScale()
	fitted := func(parse func(string) (numeric.Decimal, error)) Parser {
		return func(dst *vector.Vector, row int, src string) error {
			d, err := parse(src)
			if err == nil && t.Mod != 0 {
				d, err = d.Fit(precision, scale)
			}
			dst.Decimals[row] = d
			return err
		}
	}
	return forms{
		parseText: fitted(numeric.Parse),
		parseBinary: fitted(func(src string) (numeric.Decimal, error) {
			return numeric.ParsePGBinary(unsafe.Slice(unsafe.StringData(src), len(src))) // only read
		}),
		printText:   func(dst []byte, v *vector.Vector, row int) []byte { return v.Decimals[row].AppendText(dst) },
		printBinary: func(dst []byte, v *vector.Vector, row int) []byte { return v.Decimals[row].AppendPGBinary(dst) },
	}
}
