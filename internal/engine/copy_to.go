package engine

import (
	"errors"
	"io"
	"io/fs"

	"github.com/millrace-db/millrace/internal/export"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

// copyTo runs a COPY TO, and counts its rows in r.
func (x *execution) copyTo(p *Prepared, r *Result) error {
	if err := x.readFor(p); err != nil {
		return err
	}
	statement := p.plan.(*plan.CopyTo)
	r.counts = true
	fill := func(w io.Writer) (err error) {
		r.rows, err = x.export(statement, w)
		return err
	}
	if statement.File != "" {
		return x.copyToFile(statement, fill)
	}
	if x.session.client.CopyOut == nil {
		return sqlerr.Unsupported("COPY TO STDOUT without a client that takes data").WithHint("Name a file, or call Export.")
	}
	w, err := x.session.client.CopyOut(len(statement.Names), !statement.Format.Entry().Text)
	if err == nil {
		err = fill(w)
	}
	if err != nil {
		return err
	}
	return w.Close()
}

func (x *execution) copyToFile(statement *plan.CopyTo, fill func(io.Writer) error) error {
	if err := x.authorizeFiles(); err != nil {
		return err
	}
	root, name, err := x.db.opts.Files.Writable(statement.File)
	if err == nil {
		defer root.Close()
		err = export.WriteFile(root, name, statement.Compression, fill)
	}
	// Such an error speaks of the file's temporary name. The query's own are classified already.
	if _, known := errors.AsType[*sqlerr.Error](err); !known {
		if failed, ok := errors.AsType[*fs.PathError](err); ok {
			code := sqlerr.From(failed).Code
			switch {
			case errors.Is(failed, fs.ErrNotExist):
				code = sqlerr.UndefinedFile
			case errors.Is(failed, fs.ErrPermission) || code == sqlerr.InternalError: // the latter leaves the root
				code = sqlerr.InsufficientPrivilege
			}
			return sqlerr.New(code, "could not write file %q: %w", statement.File, failed.Err)
		}
	}
	return err
}

func (x *execution) export(statement *plan.CopyTo, w io.Writer) (rows int64, _ error) {
	columns := make([]export.Column, len(statement.Names))
	for i, column := range resultColumns(&statement.Query) {
		columns[i] = export.Column(column)
	}
	d := statement.Dialect
	out, err := export.New(w, columns, export.Options{
		Format: statement.Format, Zone: x.env.Func.Zone,
		Delimiter: d.Delimiter, Quote: d.Quote, Escape: d.Escape, Null: d.Null, Header: d.Header,
		ForceQuote: statement.ForceQuote, EscapeFormulas: statement.EscapeFormulas,
	})
	if err != nil {
		return 0, err
	}
	var flat vector.Batch
	err = sqlerr.Guard(func() error {
		return x.run(statement.Node, func(batch *vector.Batch) error {
			if err := x.ctx.Err(); err != nil {
				return err
			}
			flat.Flatten(batch)
			rows += int64(flat.Len)
			return out.Write(&flat)
		})
	})
	if err != nil {
		return 0, err
	}
	return rows, out.Close()
}
