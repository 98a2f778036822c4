package parquet

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/millrace-db/millrace/internal/arrowvec"
	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

// A pass is one Read.
type pass struct {
	*reader
	src     source
	into    *ingest.Sink
	wanted  []int
	targets []target // for each of the wanted fields
	filled  int64    // rows
}

type target struct {
	name     string
	position int // among the sink's columns
	decoder  *arrowvec.Decoder
	warned   bool
}

// A piece is a batch on its way, with memory for each target.
type piece struct {
	batch
	before int64 // rows
	spaces []assembly
	values []arrowvec.Values
}

func (p *pass) fill(piece *piece) (last bool, err error) {
	err = p.guard("", func() error { piece.batch, last, err = p.src.next(p.wanted); return err })
	piece.before, p.filled = p.filled, p.filled+int64(piece.rows)
	return last, err
}

// work goes on after an error, because later batches wait for this one's turn at each column.
func (p *pass) work(piece *piece) (failure error) {
	if piece.values == nil {
		piece.spaces, piece.values = make([]assembly, len(p.targets)), make([]arrowvec.Values, len(p.targets))
	}
	for i := 0; i < len(p.targets) && piece.rows > 0; i++ {
		t := &p.targets[i]
		failure = cmp.Or(failure, p.guard(t.name, func() error {
			arr, err := piece.array(i, &piece.spaces[i])
			if err != nil {
				return err
			}
			return t.decoder.Decode(&piece.values[i], arr)
		}))
	}
	return failure
}

func (p *pass) deliver(piece *piece) error {
	if piece.rows == 0 {
		return nil
	}
	bad := map[int]int{} // the first target to fail, by row
	for i := range slices.Backward(p.targets) {
		for row := range piece.values[i].Faults {
			bad[row] = i
		}
		if t := &p.targets[i]; !t.warned && (piece.values[i].Truncated || piece.spaces[i].truncated) {
			t.warned = true
			p.opts.Warning(sqlerr.New(sqlerr.Warning, "column %q of file %q has nanoseconds, which are cut to microseconds", t.name, p.in.Name))
		}
	}
	from := 0
	for _, row := range slices.Sorted(maps.Keys(bad)) {
		if err := p.emit(piece, from, row); err != nil {
			return err
		}
		fault, column := piece.values[bad[row]].Faults[row].Err, p.into.Columns[p.targets[bad[row]].position].Name
		at, raw := p.origin(piece, row)
		if ingest.IsFatal(fault) {
			return sqlerr.From(fault).In("%s, row %d, column %s", at.File, at.Line, column)
		}
		if err := p.into.Reject(ingest.Reject{Place: at, Column: column, Raw: raw, Err: sqlerr.From(fault)}); err != nil {
			return err
		}
		from = row + 1
	}
	return p.emit(piece, from, piece.rows)
}

// spelledBytes is the most that a sink is handed at once, should it spell out every row's entries of dictionaries.
const spelledBytes = 64 << 20

func (p *pass) emit(piece *piece, from, to int) (err error) {
	widest := 1
	for i := range piece.values {
		widest += piece.values[i].Longest
	}
	for step := max(spelledBytes/widest, 1); from < to && err == nil; from += step {
		err = p.emitAtOnce(piece, from, min(from+step, to))
	}
	return err
}

func (p *pass) emitAtOnce(piece *piece, from, to int) error {
	rows := &ingest.Rows{
		Batch:  vector.Batch{Len: to - from, Cols: make([]*vector.Vector, len(p.into.Columns))},
		Origin: func(row int) (ingest.Place, []byte) { return p.origin(piece, from+row) },
	}
	for i, t := range p.targets {
		rows.Cols[t.position] = new(vector.Vector)
		rows.Cols[t.position].Slice(piece.values[i].Vector, from, to)
	}
	return p.into.Emit(rows)
}

// origin shows the fields that were read as a JSON object.
func (p *pass) origin(piece *piece, row int) (ingest.Place, []byte) {
	raw := []byte{'{'}
	for i := range p.targets {
		if i > 0 {
			raw = append(raw, ", "...)
		}
		name, _ := json.Marshal(p.targets[i].name) // any string has a JSON form
		raw = piece.values[i].AppendJSON(append(append(raw, name...), ": "...), row)
	}
	return ingest.Place{File: p.in.Name, Line: piece.before + int64(row) + 1}, append(raw, '}')
}
