package pgwire

import (
	"context"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// What a Describe or Close message is about.
const (
	statementObject = 'S'
	portalObject    = 'P'
)

// maxPortals bounds the named ones that are not cursors, which the session counts.
const maxPortals = 10_000

// A portal is a statement with its parameters. It starts at its first Execute and ends with its transaction.
// A query's named portal is one of the session's cursors instead.
type portal struct {
	prepared *engine.Prepared
	params   []*vector.Vector
	formats  formats // of the result
	ctx      context.Context
	cancel   context.CancelFunc
	cursor
	spent bool // it failed, or returned no rows, so it cannot be run again
}

func (c *conn) parse(message *pgproto3.Parse) error {
	if c.script = message.Query; message.Name == "" {
		c.unnamed = nil
	}
	statements, err := c.session.Parse(message.Query)
	if err != nil {
		return err
	}
	var statement engine.Statement // the empty query
	if len(statements) > 1 {
		return sqlerr.New(sqlerr.SyntaxError, "cannot insert multiple commands into a prepared statement")
	} else if len(statements) == 1 {
		statement = statements[0]
	}
	params := make([]types.Type, len(message.ParameterOIDs))
	for i, oid := range message.ParameterOIDs {
		var known bool
		if params[i], known = types.ByOID(oid); !known && oid != 0 {
			return sqlerr.Unsupported("the type of parameter $%d, which has OID %d,", i+1, oid).
				WithHint("Send the value as text, or leave its type unspecified.")
		}
	}
	ctx, cancel := context.WithCancel(c.ctx)
	defer cancel()
	var prepared *engine.Prepared
	err = c.cancellable(cancel, func() (err error) { // it may read files through
		prepared, err = c.session.Prepare(ctx, message.Name, statement, params)
		return err
	})
	if err != nil {
		return err
	}
	if message.Name == "" {
		c.unnamed = prepared
	}
	c.out.send(&pgproto3.ParseComplete{})
	return nil
}

func (c *conn) findStatement(name string) (*engine.Prepared, error) {
	if name != "" {
		return c.session.Prepared(name)
	}
	if c.unnamed == nil {
		return nil, sqlerr.New(sqlerr.InvalidStatementName, "unnamed prepared statement does not exist")
	}
	return c.unnamed, nil
}

// findPortal stands a cursor in for a portal, for one run of up to so many rows.
func (c *conn) findPortal(name string, rows int) (*portal, error) {
	if p := c.portals[name]; p != nil {
		return p, nil
	}
	if fetch, formats := c.session.Fetching(name, int64(rows)); fetch != nil {
		return &portal{prepared: fetch, formats: formats, cursor: cursor{fetches: true}}, nil
	}
	return nil, sqlerr.New(sqlerr.InvalidCursorName, "portal %q does not exist", name)
}

func (c *conn) bind(message *pgproto3.Bind) error {
	prepared, err := c.findStatement(message.PreparedStatement)
	if err != nil {
		return err
	}
	name := message.DestinationPortal
	if fetch, _ := c.session.Fetching(name, 0); fetch != nil || name != "" && c.portals[name] != nil {
		return sqlerr.New(sqlerr.DuplicateCursor, "cursor %q already exists", name)
	}
	c.closePortal(name)
	if name != "" && len(c.portals) >= maxPortals {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a session can have at most %d portals", maxPortals).
			WithHint("Close each one after its Execute, or use the unnamed portal.")
	}
	if len(message.Parameters) != len(prepared.Params) {
		return sqlerr.New(sqlerr.ProtocolViolation, "bind message supplies %d parameters, but prepared statement %q requires %d",
			len(message.Parameters), message.PreparedStatement, len(prepared.Params))
	}
	if err := checkFormats(message.ParameterFormatCodes, len(prepared.Params), "parameter"); err != nil {
		return err
	}
	if prepared.Columns != nil {
		if err := checkFormats(message.ResultFormatCodes, len(prepared.Columns), "result"); err != nil {
			return err
		}
	}
	p := &portal{prepared: prepared, formats: message.ResultFormatCodes, params: make([]*vector.Vector, len(prepared.Params))}
	for i, t := range prepared.Params {
		if p.params[i], err = c.parameter(t, formats(message.ParameterFormatCodes).of(i), message.Parameters[i]); err != nil {
			return sqlerr.From(err).In("parameter $%d", i+1)
		}
	}
	if name == "" || !prepared.IsQuery() {
		c.portals[name] = p
	} else if err := c.openCursor(name, p); err != nil {
		return err
	}
	c.out.send(&pgproto3.BindComplete{})
	return nil
}

func (c *conn) openCursor(name string, p *portal) error {
	ctx, cancel := context.WithCancel(c.ctx)
	defer cancel()
	c.script = p.prepared.Script
	return c.cancellable(cancel, func() error { return c.session.OpenCursor(ctx, name, p.prepared, p.params, p.formats) })
}

func checkFormats(codes []int16, values int, of string) error {
	if len(codes) > 1 && len(codes) != values {
		return sqlerr.New(sqlerr.ProtocolViolation, "bind message has %d %s formats but needs 0, 1 or %d", len(codes), of, values)
	}
	for _, code := range codes {
		if code != pgproto3.TextFormat && code != pgproto3.BinaryFormat {
			return sqlerr.New(sqlerr.InvalidParameterValue, "unsupported format code: %d", code)
		}
	}
	return nil
}

func (c *conn) parameter(t types.Type, code int16, value []byte) (*vector.Vector, error) {
	if value == nil {
		return vector.Null(t), nil
	}
	parse := format.BinaryParser(t)
	if code == pgproto3.TextFormat {
		parse = format.TextParser(t, c.session.Zone())
	}
	v := new(vector.Vector)
	v.Reset(t, 1)
	return v, parse(v, 0, string(value))
}

func (c *conn) describe(message *pgproto3.Describe) error {
	switch message.ObjectType {
	case statementObject:
		prepared, err := c.findStatement(message.Name)
		if err != nil {
			return err
		}
		oids := make([]uint32, len(prepared.Params))
		for i, t := range prepared.Params {
			oids[i] = t.OID()
		}
		c.out.send(&pgproto3.ParameterDescription{ParameterOIDs: oids})
		c.out.describe(prepared.Columns, prepared.Origins, nil)
	case portalObject:
		p, err := c.findPortal(message.Name, 0)
		if err != nil {
			return err
		}
		c.out.describe(p.prepared.Columns, p.prepared.Origins, p.formats)
	default:
		return sqlerr.New(sqlerr.ProtocolViolation, "invalid DESCRIBE message subtype %d", message.ObjectType)
	}
	return nil
}

func (c *conn) execute(message *pgproto3.Execute) error {
	limit := int(int32(message.MaxRows))
	if limit <= 0 {
		limit = noLimit
	}
	p, err := c.findPortal(message.Portal, limit)
	switch {
	case err != nil:
		return err
	case p.result != nil && c.session.Status() == engine.Failed:
		return sqlerr.New(sqlerr.InFailedTransaction,
			"current transaction is aborted, commands ignored until end of transaction block")
	case p.spent:
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "portal %q cannot be run", message.Portal)
	}
	// A statement alone before its Sync commits by itself, and so is retried if it meets another writer.
	if !c.in.nextIs(syncMessage) {
		c.session.BeginImplicit()
	}
	if p.result == nil {
		p.ctx, p.cancel = context.WithCancel(c.ctx)
	}
	if p.fetches {
		defer p.close()
	}
	c.script, p.spent = p.prepared.Script, true
	return c.cancellable(p.cancel, func() (err error) {
		if p.result == nil {
			if p.result, err = c.session.Execute(p.ctx, p.prepared, p.params); err != nil {
				return err
			}
		}
		err = c.sendResult(&p.cursor, p.formats, limit)
		p.spent = err != nil || p.prepared.Columns == nil
		return err
	})
}

func (c *conn) close(message *pgproto3.Close) error {
	switch {
	case message.ObjectType == portalObject:
		c.closePortal(message.Name)
		c.session.CloseCursor(message.Name)
	case message.ObjectType != statementObject:
		return sqlerr.New(sqlerr.ProtocolViolation, "invalid CLOSE message subtype %d", message.ObjectType)
	case message.Name == "":
		c.unnamed = nil
	default:
		c.session.Deallocate(message.Name)
	}
	c.out.send(&pgproto3.CloseComplete{})
	return nil
}

func (c *conn) closePortal(name string) {
	if p := c.portals[name]; p != nil {
		delete(c.portals, name)
		p.close()
	}
}

func (p *portal) close() {
	if p.result != nil {
		p.result.Close()
	}
	if p.cancel != nil {
		p.cancel()
	}
}

func (c *conn) closePortals() {
	for name := range c.portals {
		c.closePortal(name)
	}
}
