package exec

import (
	"testing"

	"github.com/millrace-db/millrace/internal/memory"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func TestStoreChargesEachDictionaryOnce(t *testing.T) {
	pool, integer := memory.NewPool(1<<30), types.Int8.Type()
	rows := (&run{account: pool.Open()}).newStore()
	dict, b := vector.New(integer), vector.NewBatch([]types.Type{integer})
	dict.Reset(integer, 1<<16)
	b.Len = 2
	b.Cols[0].SetDict(b.Len, vector.CodesOf([]uint32{0, 1}), dict)
	for range 3 {
		if err := rows.add(b); err != nil {
			t.Fatal(err)
		}
	}
	if used := pool.Used(); used < dict.Bytes() || used >= 2*dict.Bytes() {
		t.Errorf("%d bytes are charged for batches that share a dictionary of %d", used, dict.Bytes())
	}
}
