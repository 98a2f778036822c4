package expr

import (
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func TestLargeDictionaryResultsAreNotKept(t *testing.T) {
	text := types.Text.Type()
	column, dict := Column{ID: 1, Type: text}, vector.New(text)
	dict.Reset(text, entriesPerRow*vector.BlockRows)
	for i := range dict.Strings {
		dict.Strings[i] = "x"
	}
	b := vector.NewBatch([]types.Type{text})
	b.Len = vector.BlockRows
	b.Cols[0].SetDict(b.Len, vector.CodesOf(vector.Sequence(nil, b.Len)), dict)
	repeat, err := function.Resolve("repeat", []types.Type{text, types.Int4.Type()})
	if err != nil {
		t.Fatal(err)
	}
	for times, want := range map[int]vector.Form{2: vector.Dict, maxResultBytes / dict.Len: vector.Flat} {
		program, err := Compile(NewCall(repeat, text, column.Ref(), NewInt(types.Int4, int64(times))), []Column{column}, &Env{})
		if err != nil {
			t.Fatal(err)
		}
		v, err := program.Eval(b)
		if err != nil {
			t.Fatal(err)
		}
		if v.Form != want || vector.At[string](v, b.Len-1) != strings.Repeat("x", times) {
			t.Errorf("repeat(x, %d) has form %v, want %v, or a wrong value", times, v.Form, want)
		}
	}
}
