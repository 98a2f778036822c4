package engine

import (
	"context"
	"strings"

	"github.com/millrace-db/millrace/internal/setting"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sql/bind"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// command runs a statement that acts on the session alone, and returns its tag.
func (x *execution) command(p *Prepared) (tag string, err error) {
	s, ctx := x.session, x.ctx
	switch c := p.tree.(type) {
	case *ast.Begin:
		if c.Start {
			return "START TRANSACTION", s.beginBlock(c.Modes)
		}
		return "BEGIN", s.beginBlock(c.Modes)
	case *ast.Commit:
		if s.txn != nil && s.txn.failed {
			return "ROLLBACK", x.endBlock("ROLLBACK", c.Chain)
		}
		return "COMMIT", x.endBlock("COMMIT", c.Chain)
	case *ast.Rollback:
		return "ROLLBACK", x.endBlock("ROLLBACK", c.Chain)
	case *ast.Savepoint:
		if s.Status() == Idle {
			return "", outsideBlock("SAVEPOINT")
		}
		if len(s.txn.savepoints) > maxSavepoints {
			return "", sqlerr.New(sqlerr.ProgramLimitExceeded, "a transaction can have at most %d savepoints", maxSavepoints).
				WithHint("RELEASE each one when it is no longer needed.")
		}
		if err = s.txn.seal(ctx); err == nil {
			s.mark(strings.Clone(c.Name)) // which may be a part of a long script
		}
		return "SAVEPOINT", err
	case *ast.Release:
		position, err := s.findSavepoint("RELEASE SAVEPOINT", c.Name)
		if err == nil {
			s.txn.savepoints = s.txn.savepoints[:position]
		}
		return "RELEASE", err
	case *ast.RollbackTo:
		position, err := s.findSavepoint("ROLLBACK TO SAVEPOINT", c.Name)
		if err == nil {
			s.rewind(position)
		}
		return "ROLLBACK", err
	case *ast.SetTransaction:
		if c.Session {
			return "SET", s.setModes(c.Modes, "default_")
		}
		if s.txn == nil {
			s.notify("WARNING", outsideBlock("SET TRANSACTION"))
		}
		return "SET", s.setModes(c.Modes, "")
	case *ast.Set:
		return "SET", s.runSet(c)
	case *ast.Reset:
		if c.Name != "" {
			return "RESET", s.runSet(&ast.Set{Name: c.Name})
		}
		s.resetAll()
		return "RESET", nil
	case *ast.Prepare:
		params, err := bind.Types(c.Types)
		if err == nil {
			_, err = x.prepare(c.Name, Statement{script: p.Script, tree: c.Statement, label: p.label}, params)
		}
		return "PREPARE", err
	case *ast.Close:
		if c.Cursor == "" {
			s.closeCursors(func(*cursor) bool { return true })
			return "CLOSE CURSOR ALL", nil
		}
		_, err := s.cursor(c.Cursor)
		s.CloseCursor(c.Cursor)
		return "CLOSE CURSOR", err
	case *ast.Deallocate:
		if c.Name == "" {
			s.prepared = preparedSet{}
			return "DEALLOCATE ALL", nil
		}
		_, err := s.Prepared(c.Name)
		s.Deallocate(c.Name)
		return "DEALLOCATE", err
	case *ast.Unlisten:
		return "UNLISTEN", nil
	case *ast.Discard:
		return "DISCARD " + c.What, s.discard(ctx, c.What)
	}
	return "", sqlerr.New(sqlerr.InternalError, "a session cannot run %T", p.tree)
}

// endsFailure reports whether a statement may run in a failed transaction.
func endsFailure(statement ast.Statement) bool {
	switch statement.(type) {
	case *ast.Commit, *ast.Rollback, *ast.RollbackTo, nil:
		return true
	}
	return false
}

// beginBlock takes an implicit transaction over, with what it has written. If the modes are refused, no block opens.
func (s *Session) beginBlock(modes ast.Modes) error {
	if s.Status() != Idle {
		s.notify("WARNING", sqlerr.New(sqlerr.ActiveTransaction, "there is already a transaction in progress"))
	}
	if s.txn == nil {
		s.begin()
	}
	err := s.setModes(modes, "")
	if err == nil {
		s.txn.explicit = true
	} else if !s.txn.explicit && !s.implicit {
		s.rollback()
	}
	return err
}

func (x *execution) endBlock(command string, chain bool) error {
	s := x.session
	if s.Status() == Idle {
		if chain {
			return outsideBlock(command + " AND CHAIN")
		}
		s.notify("WARNING", sqlerr.New(sqlerr.NoActiveTransaction, "there is no transaction in progress"))
	}
	ended := s.current
	switch {
	case s.txn == nil:
	case command == "ROLLBACK":
		s.rollback()
	default:
		if err := x.commit(); err != nil {
			return err
		}
	}
	if chain {
		s.begin()
		s.txn.explicit, s.current = true, s.current.withModesOf(ended, setting.Isolation, setting.ReadOnly)
	}
	return nil
}

// discard has no work for PLANS or SEQUENCES: a stale plan is bound again anyway, and there are no sequences.
func (s *Session) discard(ctx context.Context, what string) error {
	switch what {
	case "TEMP":
		return s.dropTemporary(ctx)
	case "ALL":
		if err := s.refuseInBlock("DISCARD ALL"); err != nil {
			return err
		}
		s.closeCursors(func(*cursor) bool { return true })
		s.closeResults(func(*Result) bool { return true })
		s.prepared = preparedSet{}
		s.resetAll()
		return s.dropTemporary(ctx)
	}
	return nil
}
