package pgwire

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"strconv"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func TestWatchKeepsMessagesAndNoticesAClosedConnection(t *testing.T) {
	near, far := net.Pipe()
	defer near.Close()
	ctx, end := context.WithCancelCause(t.Context())
	defer end(nil)
	in := &input{socket: near, ctx: ctx, end: end, reader: bufio.NewReader(near)}

	in.watch()
	newClient(t, far).send(syncUp) // a pipe's write returns once the watcher has read it
	in.unwatch()
	if kind, err := in.next(); kind != syncMessage || ctx.Err() != nil {
		t.Fatalf("after watching came message %q, %v, and the connection is %v", kind, err, context.Cause(ctx))
	}

	in.watch()
	defer in.unwatch()
	must(t, far.Close())
	select {
	case <-ctx.Done():
	case <-time.After(patience):
	}
	if cause := context.Cause(ctx); !errors.Is(cause, errClientGone) {
		t.Fatalf("the connection ended with %v", cause)
	}
}

func TestPanicWithinARowLeavesWholeMessages(t *testing.T) {
	batch := &vector.Batch{Len: 2, Cols: []*vector.Vector{vector.Of(types.Text.Type(), "a", "b")}}
	var out output
	err := sqlerr.Guard(func() error {
		return out.sendRows(batch, 0, 2, []format.Printer{func(dst []byte, v *vector.Vector, row int) []byte {
			return append(dst, v.Strings[:1][row]...)
		}})
	})
	if want := "D\x00\x00\x00\x0b\x00\x01\x00\x00\x00\x01a"; err == nil || string(out.buffer) != want {
		t.Fatalf("got %q, %v; want %q and an error", out.buffer, err, want)
	}
}

func TestResponseIsValidText(t *testing.T) {
	e := sqlerr.New(sqlerr.DataException, "a\x00b\xff").WithDetail("d").WithHint("h").In("w").At(99)
	r := response("ERROR", e, "éé")
	if r.Message != "a\uFFFDb\uFFFD" || r.Detail != "d" || r.Hint != "h" || r.Where != "w" || r.Position != 3 {
		t.Fatalf("got %+v", r)
	}
}

// BenchmarkRows times one DataRow of a bigint, a short text and a timestamp.
func BenchmarkRows(b *testing.B) {
	columns := []engine.Column{{Type: types.Int8.Type()}, {Type: types.Text.Type()}, {Type: types.Timestamp.Type()}}
	batch := vector.NewBatch([]types.Type{columns[0].Type, columns[1].Type, columns[2].Type})
	for batch.Len = 0; batch.Len < vector.BlockRows; batch.Len++ {
		vector.Push(batch.Cols[0], int64(batch.Len)*977)
		vector.Push(batch.Cols[1], "city "+strconv.Itoa(batch.Len))
		vector.Push(batch.Cols[2], 1_700_000_000_000_000+int64(batch.Len)*61_000_000)
	}
	for name, f := range map[string]formats{"text": nil, "binary": {1}} {
		b.Run(name, func(b *testing.B) {
			out, printers := output{socket: io.Discard}, printersFor(columns, f, nil)
			for left := b.N; left > 0; left -= batch.Len {
				must(b, out.sendRows(batch, 0, min(left, batch.Len), printers))
			}
		})
	}
}
