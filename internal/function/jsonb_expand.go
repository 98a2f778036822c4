package function

import (
	"github.com/millrace-db/millrace/internal/jsonb"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func init() {
	key := SetColumn{"key", text.Type()}
	value := func(k types.Kind) SetColumn { return SetColumn{"value", k.Type()} }
	expands := func(name, description string, example example, kind jsonb.Kind, columns ...SetColumn) {
		documents.register(name, description, example,
			takes(document).yields(func(site Site) Cursor { return &jsonbCursor{name: name, kind: kind, pace: newPacer(site)} }, columns...))
	}
	expands("jsonb_each", "A row for each pair of an object.",
		example{`(SELECT sum(value::int) FROM jsonb_each('{"a": 1, "b": 2}'))`, "3"}, jsonb.Object, key, value(document))
	expands("jsonb_each_text", "`jsonb_each` with values as `->>` gives them.",
		example{`(SELECT key || value FROM jsonb_each_text('{"a": "b"}'))`, "ab"}, jsonb.Object, key, value(text))
	expands("jsonb_object_keys", "A row for each key of an object.",
		example{`(SELECT max(k) FROM jsonb_object_keys('{"a": 1, "b": 2}') AS k)`, "b"}, jsonb.Object, setOf(text))
	expands("jsonb_array_elements", "A row for each element of an array.",
		example{`(SELECT sum(value::int) FROM jsonb_array_elements('[1, 2]'))`, "3"}, jsonb.Array, value(document))
	expands("jsonb_array_elements_text", "`jsonb_array_elements` with values as `->>` gives them.",
		example{`(SELECT count(value) FROM jsonb_array_elements_text('["a", null]'))`, "1"}, jsonb.Array, value(text))
}

// A jsonbCursor lists the members of a container: for an object the key and perhaps the value, else the element.
type jsonbCursor struct {
	name      string
	kind      jsonb.Kind
	pace      *pacer
	container jsonb.Value
	next      int
	buffer    []byte
}

func (c *jsonbCursor) Open(args []*vector.Vector, row int) error {
	c.container, c.next = jsonb.Value(args[0].Strings[row]), 0
	if c.container.Kind() == c.kind {
		return nil
	}
	found := "a scalar"
	if !c.container.IsScalar() {
		found = "an " + c.container.Kind().String()
	}
	if c.kind == jsonb.Array {
		return sqlerr.New(sqlerr.InvalidParameterValue, "cannot extract elements from %s", found)
	}
	if c.name != "jsonb_object_keys" {
		found = "a non-object"
	}
	return sqlerr.New(sqlerr.InvalidParameterValue, "cannot call %s on %s", c.name, found)
}

func (c *jsonbCursor) Next(dst []*vector.Vector, limit int) (n int, err error) {
	c.pace.continueBatch(dst[0])
	n = min(limit, c.container.Len()-c.next)
	for end := c.next + n; c.next < end && err == nil; c.next++ {
		if c.kind == jsonb.Array {
			err = c.push(dst[0], c.container.Element(c.next))
			continue
		}
		key, value := c.container.Pair(c.next)
		if vector.Push(dst[0], key); len(dst) > 1 {
			err = c.push(dst[1], value)
		}
	}
	return n, err
}

func (c *jsonbCursor) push(dst *vector.Vector, v jsonb.Value) (err error) {
	switch {
	case dst.Type.Kind == document:
		vector.Push(dst, string(v))
	case v.Kind() == jsonb.Null:
		dst.PushNull()
	case v.Kind() == jsonb.String:
		vector.Push(dst, v.Text())
	default:
		if c.buffer, err = c.pace.appendDocument(c.buffer[:0], v); err == nil {
			vector.Push(dst, vector.AsString(c.buffer))
			err = c.pace.keep(len(c.buffer))
		}
	}
	return err
}
