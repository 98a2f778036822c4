package shard

import (
	"math"
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/table"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// ErrClaimed rejects a record whole because an earlier one has claimed its request's id. Test for it with errors.Is,
// and ask for the Receipt.
var ErrClaimed = sqlerr.New(sqlerr.UniqueViolation, "the request has been carried out already")

// MaxRequestID is the most bytes in a request's id.
const MaxRequestID = 255

// A Request is a write that its sender may repeat. Storage keeps its fields, and reads only the ID.
type Request struct {
	ID, Fingerprint, Answer string
}

// A Receipt is a request that has been carried out, and what it did to users' tables in this shard.
type Receipt struct {
	Request
	Count
}

// Claim makes its commit the only one with the request's id for catalog.RequestLifetime. It comes last in that commit.
func Claim(r Request) Change { return Change{Table: catalog.RequestsTable, kind: claim, request: &r} }

// Receipt returns that of a request, or nil if its id is free.
func (s *Snapshot) Receipt(id string) (*Receipt, error) {
	_, rows, err := s.Lookup(catalog.RequestsTable, requestKey(id))
	if err != nil {
		return nil, err
	}
	return receiptIn(rows, s.Catalog(), s.state.time), nil
}

func requestKey(id string) *vector.Batch {
	return &vector.Batch{Len: 1, Cols: []*vector.Vector{vector.Of(types.Bytea.Type(), id)}}
}

// receiptIn reads what a look-up found. A claim that has expired counts for nothing, whether or not it has been removed.
func receiptIn(rows *vector.Batch, c *catalog.Catalog, now int64) *Receipt {
	text := func(column int) string { return rows.Cols[column].Strings[0] }
	number := func(column int) int64 { return rows.Cols[column].Ints[0] }
	if rows.Len == 0 || number(3) < c.Table(catalog.RequestsTable).Horizon(now) {
		return nil
	}
	return &Receipt{Request{text(0), text(1), text(2)}, Count{Written: number(4), Removed: number(5), Stale: number(6), Expired: number(7)}}
}

// judgeClaim returns ErrClaimed if one of the changes claims an id that is taken.
func (m *machine) judgeClaim(changes []Change) error {
	i := slices.IndexFunc(changes, func(c Change) bool { return c.kind == claim })
	if i < 0 {
		return nil
	}
	requests := m.table(catalog.RequestsTable)
	if err := requests.Err(); err != nil {
		return err
	}
	return sqlerr.Guard(func() error {
		found, _, err := requests.Lookup(requestKey(changes[i].request.ID), m.catalog.Table(catalog.RequestsTable), math.MaxUint64)
		if err == nil && receiptIn(found.Rows, m.catalog, m.time) != nil {
			return ErrClaimed
		}
		return err
	})
}

// receiptRow returns the edit that stores a request with what the changes before its claim did.
func receiptRow(r *Request, changes []Change, counts []Count, now int64) table.Edit {
	var sum Count
	for i, c := range changes {
		if c.HasRows() && !c.Table.IsSystem() {
			sum.Add(counts[i])
		}
	}
	row, bytea, bigint := requestKey(r.ID), types.Bytea.Type(), types.Int8.Type()
	row.Cols = append(row.Cols, vector.Of(bytea, r.Fingerprint), vector.Of(bytea, r.Answer), vector.Of(types.TimestampTZ.Type(), now),
		vector.Of(bigint, sum.Written), vector.Of(bigint, sum.Removed), vector.Of(bigint, sum.Stale), vector.Of(bigint, sum.Expired))
	return table.Edit{Batch: row}
}
