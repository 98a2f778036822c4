package message

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/twmb/avro"

	"github.com/millrace-db/millrace/internal/jsonb"
	"github.com/millrace-db/millrace/internal/types"
)

// An avroKind is how a value lies on the wire.
type avroKind uint8

const (
	avroNull avroKind = iota
	avroBoolean
	avroLong
	avroFloat
	avroDouble
	avroString
	avroBytes
	avroFixed
	avroEnum
	avroArray
	avroMap
	avroUnion
	avroRecord
)

var avroKinds = map[string]struct {
	wire   avroKind
	column types.Kind
}{
	"null": {avroNull, types.Text}, "boolean": {avroBoolean, types.Bool}, "int": {avroLong, types.Int4}, "long": {avroLong, types.Int8},
	"float": {avroFloat, types.Float4}, "double": {avroDouble, types.Float8}, "string": {avroString, types.Text},
	"bytes": {avroBytes, types.Bytea}, "fixed": {avroFixed, types.Bytea}, "enum": {avroEnum, types.Text},
	"array": {avroArray, types.JSONB}, "map": {avroMap, types.JSONB}, "union": {avroUnion, types.JSONB},
	"record": {avroRecord, types.JSONB}, "error": {avroRecord, types.JSONB},
}

// An avroType is a writer's schema, ready for turning its values into JSON. It never changes once compiled.
type avroType struct {
	*schema
	kind   avroKind
	size   int         // of a fixed
	labels []string    // in JSON: an enum's symbols, or the keys of a record's fields with their colons
	parts  []*avroType // a record's fields, a union's branches, or what an array or a map holds
}

// An avroCompiler compiles schemas that may use the names of earlier ones.
type avroCompiler struct {
	cache avro.SchemaCache
	named map[string]*avroType
}

func newAvroCompiler() *avroCompiler { return &avroCompiler{named: map[string]*avroType{}} }

func (c *avroCompiler) parse(text string) (*avroType, error) {
	parsed, err := c.cache.Parse(text, avro.WithLaxNames(nil)) // Debezium names types after topics, hyphens and all
	if err != nil {
		return nil, err
	}
	return c.compile(parsed.Root(), "")
}

func (c *avroCompiler) compile(n *avro.SchemaNode, namespace string) (*avroType, error) {
	kind, isDefinition := avroKinds[n.Type]
	if !isDefinition {
		if t := cmp.Or(c.named[namespace+"."+n.Type], c.named[n.Type]); t != nil {
			return t, nil
		}
		return nil, fmt.Errorf("type %q is not defined", n.Type)
	}
	t := &avroType{schema: newSchema(kind.column, logicalName(n)), kind: kind.wire, size: n.Size}
	if t.scale = n.Scale; n.Name != "" {
		name := strings.TrimPrefix(n.Namespace+"."+n.Name, ".")
		if strings.Contains(n.Name, ".") {
			name = n.Name
		}
		c.named[name], namespace = t, name[:max(0, strings.LastIndexByte(name, '.'))]
	}
	for _, symbol := range n.Symbols {
		t.labels = append(t.labels, string(jsonb.AppendQuoted(nil, symbol)))
	}
	for _, part := range partsOf(n) {
		compiled, err := c.compile(part, namespace)
		if err != nil {
			return nil, err
		}
		t.parts = append(t.parts, compiled)
	}
	switch t.kind {
	case avroRecord:
		for i, field := range n.Fields {
			t.labels, t.fields[field.Name] = append(t.labels, string(jsonb.AppendQuoted(nil, field.Name))+":"), t.parts[i].schema
		}
	case avroArray:
		t.schema = t.parts[0].array()
	case avroUnion:
		t.schema = unionSchema(t.parts)
	}
	return t, nil
}

// logicalName passes over a logical type that does not fit what it annotates, as the specification asks.
func logicalName(n *avro.SchemaNode) string {
	isBytes := n.Type == "bytes" || n.Type == "fixed"
	switch name := n.LogicalType; {
	case name == "decimal" && isBytes,
		name == "uuid" && (n.Type == "string" || n.Size == uuidBytes),
		name == "duration" && n.Size == durationBytes,
		meanings[name].unit != 0 && (n.Type == "int" || n.Type == "long"):
		return name
	}
	if name, _ := n.Props["connect.name"].(string); strings.Contains(name, ".") && !isBytes {
		return name
	}
	return ""
}

func partsOf(n *avro.SchemaNode) (parts []*avro.SchemaNode) {
	switch n.Type {
	case "array":
		return append(parts, n.Items)
	case "map":
		return append(parts, n.Values)
	}
	for i := range n.Fields {
		parts = append(parts, &n.Fields[i].Type)
	}
	for i := range n.Branches {
		parts = append(parts, &n.Branches[i])
	}
	return parts
}

// unionSchema is that of the one branch besides null. Of several, JSON does not tell which a value took.
func unionSchema(branches []*avroType) *schema {
	var only *schema
	for _, b := range branches {
		if b.kind != avroNull && only != nil {
			return newSchema(types.JSONB, "")
		} else if b.kind != avroNull {
			only = b.schema
		}
	}
	return cmp.Or(only, newSchema(types.Text, ""))
}
