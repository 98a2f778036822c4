package shard

import (
	"bytes"
	"slices"
	"testing"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/fuzztest"
)

func FuzzRecord(f *testing.F) {
	n, def := newDirectory(f).open(), define(1, sortedCompositeKey)
	for _, change := range []Change{
		n.put(def), Truncate(1), n.prepare(write{def: def, rows: span(0, 3, 0)}),
		n.prepare(write{def: def, delete: true, rows: span(0, 600, 0), expect: Absent()}),
		{kind: advance, run: &Run{From: 1, To: 2}}, {kind: claim, Table: catalog.RequestsTable, request: &Request{ID: "a"}},
	} {
		data, err := (&record{changes: []Change{change}}).encode()
		must(f, err)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		fuzztest.Frugal(t, len(data))
		var forms [2][]byte
		for i := range forms {
			r, err := decodeRecord(1, data)
			if fuzztest.NoBug(t, err); err != nil && i == 0 {
				return
			}
			must(t, err)
			data, err = r.encode()
			must(t, err)
			forms[i] = data
		}
		if !bytes.Equal(forms[0], forms[1]) {
			t.Fatalf("%x came back as %x", forms[0], forms[1])
		}
	})
}

func FuzzManifest(f *testing.F) {
	tables := catalog.New()
	tables.Tables = append(tables.Tables, define(1, sortedCompositeKey))
	sound, err := (&Manifest{Sequence: 1, Catalog: tables}).encode()
	must(f, err)
	f.Add(sound[8:])
	f.Fuzz(func(t *testing.T, data []byte) {
		fuzztest.Frugal(t, len(data))
		m, err := DecodeManifest("m", slices.Concat([]byte(manifestMagic), fuzztest.Sealed(data)[len(data):], data))
		if fuzztest.NoBug(t, err); err != nil {
			return
		}
		data, err = m.encode()
		must(t, err)
		_, err = DecodeManifest("m", data)
		must(t, err)
	})
}
