package parquet

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

// A record is what we need of a Thrift struct: its first 32-bit integers and booleans, by field number.
type record struct {
	ints [9]int32
	seen [9]bool
}

// read reads one struct. It offers each field that is a struct or a list to inner, and skips it if that declines.
func (r *record) read(p thrift.TProtocol, inner func(id int16, t thrift.TType) (taken bool, err error)) error {
	ctx := context.Background()
	if _, err := p.ReadStructBegin(ctx); err != nil {
		return err
	}
	for {
		_, t, id, err := p.ReadFieldBegin(ctx)
		if err != nil {
			return err
		}
		taken := 0 <= id && int(id) < len(r.ints)
		switch {
		case t == thrift.STOP:
			return p.ReadStructEnd(ctx)
		case taken && t == thrift.I32:
			r.ints[id], err = p.ReadI32(ctx)
			r.seen[id] = true
		case taken && t == thrift.BOOL:
			var truth bool
			if truth, err = p.ReadBool(ctx); truth {
				r.ints[id] = 1
			}
			r.seen[id] = true
		case inner != nil && (t == thrift.STRUCT || t == thrift.LIST):
			taken, err = inner(id, t)
		default:
			taken = false
		}
		if err == nil && !taken {
			err = thrift.SkipDefaultDepth(ctx, p, t)
		}
		if err != nil {
			return err
		}
	}
}

const (
	maxSchemaNodes = 100_000
	// maxPathBytes is for the paths of all fields together, which the library spells out. It also bounds its recursion.
	maxPathBytes = 64 << 20
)

// vetFooter checks that the footer holds what its counts promise, because the library allocates by them.
func vetFooter(footer []byte) error {
	const schemaField = 2
	unread := bytes.NewBuffer(footer)
	p := thrift.NewTCompactProtocolConf(&thrift.TMemoryBuffer{Buffer: unread}, nil)
	return new(record).read(p, func(id int16, t thrift.TType) (bool, error) {
		if id != schemaField || t != thrift.LIST {
			return false, nil
		}
		return true, vetNodes(p, unread)
	})
}

// vetNodes reads the schema, in which each group is followed by its fields.
func vetNodes(p thrift.TProtocol, unread *bytes.Buffer) error {
	const childrenField = 5
	_, nodes, err := p.ReadListBegin(context.Background())
	if nodes > maxSchemaNodes {
		return sqlerr.New(sqlerr.TooManyColumns, "the schema has more than %d fields", maxSchemaNodes)
	}
	var awaited []int // for each field that a group has promised, the bytes of that group's path
	for i, children, paths := 0, 0, 0; i < nodes && err == nil; i++ {
		var node record
		before := unread.Len()
		err = node.read(p, nil)
		path, own := before-unread.Len(), max(0, int(node.ints[childrenField]))
		if last := len(awaited) - 1; last >= 0 {
			path, awaited = path+awaited[last], awaited[:last]
		}
		if children += own; children >= nodes {
			return errors.New("the schema lacks fields that it counts")
		}
		if paths += path; paths > maxPathBytes {
			return sqlerr.New(sqlerr.ProgramLimitExceeded, "the paths of the schema's fields take more than %d MiB", maxPathBytes>>20)
		}
		awaited = append(awaited, slices.Repeat([]int{path}, own)...)
	}
	return err
}
