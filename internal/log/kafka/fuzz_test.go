package kafka

import (
	"bytes"
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-db/millrace/internal/fuzztest"
	"github.com/millrace-db/millrace/internal/store"
	"github.com/millrace-db/millrace/internal/store/storetest"
)

func FuzzPointer(f *testing.F) {
	p, long := &partition{topic: new(topic), large: storetest.NewMemory()}, bytes.Repeat([]byte("x"), maxInlineBytes+1)
	sound, err := p.encode(f.Context(), long)
	must(f, err)
	f.Add(sound.Key, sound.Value)
	f.Add(sound.Key, []byte(`{"object":"../a.record","bytes":99999999999}`))
	f.Add([]byte("pointer/2"), []byte("{}"))
	f.Add([]byte(nil), []byte("a record"))
	f.Fuzz(func(t *testing.T, key, value []byte) {
		fuzztest.Frugal(t, len(value))
		record, err := p.decode(t.Context(), &kgo.Record{Key: key, Value: value})
		if errors.Is(err, store.ErrNotFound) { // which the reader explains
			return
		}
		if fuzztest.NoBug(t, err); len(key) > 0 {
			value = long
		}
		if err == nil && !bytes.Equal(record, value) {
			t.Fatalf("got a record of %d other bytes", len(record))
		}
	})
}
