package cli

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/ingest/csv"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

// load parses the files here, by the same rules as a load in process, and sends their rows in one transaction.
func (r *remote) load(ctx context.Context, request engine.Load) (*engine.Loaded, error) {
	loaded := new(engine.Loaded)
	files, err := request.OpenFiles(time.UTC, &loaded.Rows)
	if err != nil {
		return nil, err
	}
	defer files.Close()
	if loaded.Table, loaded.Created, err = r.tableFor(ctx, request, files); err != nil {
		return nil, err
	}
	if err = r.sendFiles(ctx, request.Table, files, loaded); err != nil && loaded.Created {
		_, dropErr := r.ask(context.WithoutCancel(ctx), "DROP TABLE "+request.Table)
		err = errors.Join(err, dropErr)
	}
	return loaded, err
}

// ask runs SQL and returns the columns of its result.
func (r *remote) ask(ctx context.Context, sql string) ([]engine.Column, error) {
	var h heading
	err := r.exchange(ctx, sql, &h)
	return h.columns, err
}

// A heading is a receiver that keeps only the columns.
type heading struct{ columns []engine.Column }

func (h *heading) start(columns []engine.Column) error {
	h.columns = columns
	return nil
}
func (*heading) row([][]byte) error { return nil }
func (*heading) end(string) error   { return nil }

// tableFor describes the table to load, which it creates from the files if it is missing.
func (r *remote) tableFor(ctx context.Context, request engine.Load, files *csv.Files) (_ *catalog.Table, created bool, _ error) {
	table := new(catalog.Table)
	columns, err := r.ask(ctx, "SELECT * FROM "+request.Table+" LIMIT 0")
	for _, c := range columns {
		// Only the server knows whether it can fill in a column that a file lacks.
		table.Columns = append(table.Columns, catalog.Column{Name: c.Name, Type: c.Type, Default: "DEFAULT"})
	}
	if created = sqlerr.Is(err, sqlerr.UndefinedTable); created {
		table.Columns, err = files.Infer(ctx)
	}
	if err != nil {
		return nil, false, err
	}
	var definitions []string
	for i, c := range table.Columns {
		table.Columns[i].ID = catalog.ColumnID(i + 1)
		definitions = append(definitions, quoted(c.Name)+" "+c.Type.String())
	}
	for i, position := range ingest.Match(request.Key, table.Columns) {
		if position < 0 {
			return nil, false, sqlerr.New(sqlerr.UndefinedColumn, "key column %q does not exist", request.Key[i]).
				WithHint("The columns are %s.", strings.Join(catalog.Names(table.Columns), ", "))
		}
		table.Columns[position].NotNull = true
		table.Key = append(table.Key, table.Columns[position].ID)
	}
	if len(table.Key) > 0 {
		definitions = append(definitions, "PRIMARY KEY ("+columnList(table.KeyColumns())+")")
	}
	switch {
	case created:
		_, err = r.ask(ctx, fmt.Sprintf("CREATE TABLE %s (%s)", request.Table, strings.Join(definitions, ", ")))
	case len(table.Key) > 0: // this writes nothing, and fails unless that is the table's key
		_, err = r.ask(ctx, fmt.Sprintf("INSERT INTO %s SELECT WHERE false ON CONFLICT (%s) DO NOTHING",
			request.Table, columnList(table.KeyColumns())))
		if sqlerr.Is(err, sqlerr.InvalidColumnReference) {
			err = sqlerr.New(sqlerr.InvalidTableDefinition, "table %s exists with another key", request.Table).
				WithHint("Leave out --key.")
		}
	}
	return table, created, err
}

func quoted(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func columnList(columns []catalog.Column) string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = quoted(c.Name)
	}
	return strings.Join(names, ", ")
}

// sendFiles starts another COPY whenever a file has other columns than the last, so that the server fills in
// the defaults of the rest.
func (r *remote) sendFiles(ctx context.Context, table string, files *csv.Files, loaded *engine.Loaded) error {
	if _, err := r.ask(ctx, "BEGIN"); err != nil {
		return err
	}
	var stream *copyStream
	var err error
	loaded.Renames, err = files.Read(ctx, loaded.Table.Columns, func(batch *vector.Batch) error {
		var positions []int
		var columns []catalog.Column
		for i, column := range batch.Cols {
			if column != nil {
				positions, columns = append(positions, i), append(columns, loaded.Table.Columns[i])
			}
		}
		if stream == nil || !slices.Equal(columns, stream.columns) {
			if err := stream.finish(nil); err != nil {
				return err
			}
			stream = r.startCopy(table, columns)
		}
		loaded.Rows += int64(batch.Len)
		return stream.send(batch.Pick(positions))
	})
	if err = stream.finish(err); err == nil {
		_, err = r.ask(ctx, "COMMIT")
	}
	if err != nil && r.alive() && r.inTransaction() {
		_, rollbackErr := r.ask(context.WithoutCancel(ctx), "ROLLBACK")
		return errors.Join(err, rollbackErr)
	}
	return err
}

// A copyStream is a running COPY in the binary format.
type copyStream struct {
	columns  []catalog.Column
	printers []format.Printer
	pipe     *io.PipeWriter
	outcome  func() error // waits for the COPY to end
	unsent   []byte
}

const binaryCopyHeader = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"

func (r *remote) startCopy(table string, columns []catalog.Column) *copyStream {
	data, pipe := io.Pipe()
	var copying errgroup.Group
	copying.Go(func() error {
		defer data.Close()
		// Closing the pipe stops the COPY. An ended context would close the whole connection.
		sql := fmt.Sprintf("COPY %s (%s) FROM STDIN (FORMAT binary)", table, columnList(columns))
		if _, err := r.conn.CopyFrom(context.Background(), data, sql); err != nil {
			return connectionError(err)
		}
		return nil
	})
	s := &copyStream{columns: columns, pipe: pipe, outcome: copying.Wait, unsent: []byte(binaryCopyHeader)}
	for _, c := range columns {
		s.printers = append(s.printers, format.BinaryPrinter(c.Type))
	}
	return s
}

func (s *copyStream) send(batch *vector.Batch) error {
	out := s.unsent
	for row := range batch.Len {
		out = binary.BigEndian.AppendUint16(out, uint16(len(batch.Cols)))
		for i, column := range batch.Cols {
			out = append(out, 0xff, 0xff, 0xff, 0xff) // the length of NULL
			if start := len(out); !column.IsNull(row) {
				out = s.printers[i](out, column, row)
				binary.BigEndian.PutUint32(out[start-4:], uint32(len(out)-start))
			}
		}
	}
	s.unsent = out[:0]
	if _, err := s.pipe.Write(out); err != nil {
		return cmp.Or(s.outcome(), err)
	}
	return nil
}

// finish ends the COPY, if there is one, and makes it fail if there is a cause.
func (s *copyStream) finish(cause error) error {
	if s == nil {
		return cause
	}
	if cause == nil {
		_, _ = s.pipe.Write([]byte{0xff, 0xff}) // if the COPY has failed, its outcome says why
	}
	s.pipe.CloseWithError(cause)
	return cmp.Or(cause, s.outcome())
}
