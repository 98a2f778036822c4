package expr

import (
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func TestWorkersComputeEachEntryOnce(t *testing.T) {
	text := types.Text.Type()
	column, dict := Column{ID: 1, Type: text}, vector.New(text)
	dict.PushNull()
	for dict.Len < 5*vector.BlockRows {
		vector.Push(dict, strconv.Itoa(dict.Len))
	}
	var computed atomic.Int64
	marked := &function.Func{Name: "marked", Prepare: func(function.Site) (function.Kernel, error) {
		return func(dst *vector.Vector, args []*vector.Vector) error {
			computed.Add(int64(dst.Len))
			for i, s := range args[0].Strings {
				dst.Strings[i] = dst.CopyString(s + "!")
			}
			return nil
		}, nil
	}}
	b, codes := vector.NewBatch([]types.Type{text}), make([]uint32, vector.BlockRows)
	for i := range codes {
		codes[i] = uint32(5 * i)
	}
	b.Len = len(codes)
	b.Cols[0].SetDict(b.Len, vector.CodesOf(codes), dict)
	e, env, programs := NewCall(marked, text, column.Ref()), &Env{Board: new(Board)}, make([]*Program, 4)
	var workers sync.WaitGroup
	for i := range programs {
		programs[i], _ = Compile(e, []Column{column}, env)
		workers.Go(func() {
			v, err := programs[i].Eval(b)
			for row, code := range codes {
				if err != nil || v.IsNull(row) != (code == 0) || code > 0 && vector.At[string](v, row) != dict.Strings[code]+"!" {
					t.Errorf("row %d is wrong, with error %v", row, err)
					return
				}
			}
		})
	}
	if workers.Wait(); computed.Load() != int64(dict.Len-1) {
		t.Errorf("%d values were computed for %d entries", computed.Load(), dict.Len-1)
	}
	runtime.KeepAlive(programs)
}
