package cluster

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"github.com/millrace-db/millrace/internal/fuzztest"
)

func FuzzReply(f *testing.F) {
	for _, end := range []error{nil, ErrBehind, errors.New("a fault")} {
		var sound bytes.Buffer
		out := frameWriter{Writer: &sound}
		must(f, out.message([]byte("rows")))
		out.end(end)
		f.Add(sound.Bytes())
	}
	f.Add([]byte{messageFrame, 0, 0, 0, 0x20})
	f.Fuzz(func(t *testing.T, data []byte) {
		fuzztest.Frugal(t, len(data))
		var again bytes.Buffer
		out := frameWriter{Writer: &again}
		reply := &Reply{ctx: t.Context(), peers: new(peers), body: io.NopCloser(bytes.NewReader(data))}
		if reply.Each(func(message []byte) error { return out.frame(messageFrame, message) }) == nil {
			again.WriteByte(endFrame) // nothing else may pass for a whole answer
		}
		if !bytes.HasPrefix(data, again.Bytes()) {
			t.Fatalf("%x was read as %x", data, again.Bytes())
		}
	})
}
