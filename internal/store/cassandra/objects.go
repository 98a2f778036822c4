package cassandra

import (
	"bytes"
	"context"
	"fmt"
	"hash/crc32"
	"io"

	gocql "github.com/apache/cassandra-gocql-driver/v2"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/store"
)

const chunkBytes = 1 << 20

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(chunk []byte) int64 { return int64(crc32.Checksum(chunk, castagnoli)) }

// A namespace is one store.
type namespace struct {
	*bucket
	store string
}

type object struct {
	name   string
	upload gocql.UUID
	bytes  int64
}

func (n *namespace) fullName(name string) string {
	return "cassandra:" + n.keyspace + "/" + n.store + "/" + name
}

func (n *namespace) find(ctx context.Context, name string, level gocql.Consistency) (o object, _ error) {
	if err := store.CheckName(name); err != nil {
		return o, err
	}
	o.name = name
	found, err := n.row(ctx, n.query("SELECT upload, bytes FROM $.objects WHERE store = ? AND name = ?", n.store, name).Consistency(level), &o.upload, &o.bytes)
	if err == nil && !found {
		err = fmt.Errorf("%s: %w", n.fullName(name), store.ErrNotFound)
	}
	return o, err
}

func (n *namespace) Open(ctx context.Context, name string) ([]byte, func(), error) {
	return store.ReadWhole(ctx, n, name)
}

func (n *namespace) Fetch(ctx context.Context, name string, to io.Writer) error {
	o, err := n.find(ctx, name, gocql.LocalQuorum)
	if err != nil {
		return err
	}
	return n.copy(ctx, o, 0, o.bytes, to)
}

func (n *namespace) FetchRange(ctx context.Context, name string, offset, length int64) ([]byte, error) {
	o, err := n.find(ctx, name, gocql.LocalQuorum)
	if err != nil {
		return nil, err
	}
	if offset < 0 || offset+length > o.bytes {
		return nil, sqlerr.Corrupt(n.fullName(name), "it has %d bytes, and should have at least %d", o.bytes, offset+length)
	}
	part := bytes.NewBuffer(make([]byte, 0, length))
	if err := n.copy(ctx, o, offset, offset+length, part); err != nil {
		return nil, err
	}
	return part.Bytes(), nil
}

func (n *namespace) copy(ctx context.Context, o object, offset, end int64, to io.Writer) error {
	var chunk []byte
	for offset < end {
		number := offset / chunkBytes
		start := number * chunkBytes
		var sum int64
		found, err := n.row(ctx, n.query("SELECT data, crc32c FROM $.chunks WHERE upload = ? AND number = ?", o.upload, number), &chunk, &sum)
		if err == nil && !found {
			_, err = n.find(ctx, o.name, gocql.LocalQuorum) // it may have been deleted meanwhile
		}
		if err != nil {
			return err
		}
		if !found || int64(len(chunk)) != min(chunkBytes, o.bytes-start) || checksum(chunk) != sum {
			return sqlerr.Corrupt(n.fullName(o.name), "chunk %d is missing, or does not match its checksum", number)
		}
		written, err := to.Write(chunk[offset-start : min(end-start, chunkBytes)])
		if err != nil {
			return err
		}
		offset += int64(written)
	}
	return nil
}

func (n *namespace) List(ctx context.Context, prefix string) ([]string, error) {
	// Text sorts by its bytes, and no name has one as high as a tilde.
	rows := n.query("SELECT name FROM $.objects WHERE store = ? AND name >= ? AND name < ?", n.store, prefix, prefix+"~").IterContext(ctx)
	var names []string
	for name := ""; rows.Scan(&name); {
		names = append(names, name)
	}
	if err := rows.Close(); err != nil {
		return nil, n.explain(ctx, err)
	}
	return names, nil
}
