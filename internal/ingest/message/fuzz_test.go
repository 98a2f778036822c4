package message

import (
	"encoding/json"
	"testing"

	"github.com/millrace-db/millrace/internal/fuzztest"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

func FuzzAvro(f *testing.F) {
	f.Add(eventSchema, []byte("\x00\x02\x0e\x02\x02c"))
	f.Add(assortedSchema, []byte("\x02a0123456789abcdef\x02\x02a\x02\x00\x020123456789ab01234567"))
	f.Add(`{"type":"array","items":["null",{"type":"bytes","logicalType":"decimal","precision":9,"scale":2}]}`, []byte("\x02\x02\x02\x07\x00"))
	f.Add(`{"type":"record","name":"L","fields":[{"name":"next","type":["null","L"]}]}`, []byte("\x02\x02\x00"))
	f.Fuzz(func(t *testing.T, schema string, value []byte) {
		fuzztest.Frugal(t, len(schema)+len(value))
		compiled, err := newAvroCompiler().parse(schema)
		if err != nil {
			return
		}
		r := avroReader{in: value, limit: freeAvroBytes + maxAvroExpansion*len(value)}
		if r.value(compiled, 0); r.problem == "" && !json.Valid(r.out) {
			t.Fatalf("it became %s", r.out)
		}
	})
}

func FuzzOptions(f *testing.F) {
	f.Add(`columns=s = a.b[0], n = "x y".z, id = @offset;partial=on`, `{"a":{"b":["x"]},"x y":{"z":1}}`)
	f.Add("format=csv;delimiter=|", "1|x|2")
	f.Add("format=debezium", `{"schema":{"fields":[{"field":"after","fields":[{"field":"n","name":"org.apache.kafka.connect.data.Decimal",`+
		`"parameters":{"scale":"2"}}]}]},"payload":{"op":"c","after":{"id":1,"n":"BNI="}}}`)
	f.Fuzz(func(t *testing.T, options, value string) {
		fuzztest.Frugal(t, len(options)+len(value))
		d, err := open("id* int8, s text, n numeric", options)
		if fuzztest.NoBug(t, err); err != nil || d.opts.registry != nil { // which would be asked over the network
			return
		}
		if got := outcomes(t, d, messagesOf(value))[0]; got == string(sqlerr.InternalError) {
			t.Fatal("the message was rejected for an internal error")
		}
	})
}
