package engine

import (
	"github.com/millrace-db/millrace/internal/setting"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// allowWrite refuses a write to a session that reads a named snapshot, or is read-only.
func (s *Session) allowWrite(command string) error {
	if chosen := s.current.snapshot; chosen != nil {
		return sqlerr.New(sqlerr.ReadOnlyTransaction, "cannot execute %s while reading snapshot %q", command, chosen.Name).
			WithHint("Return to the present with RESET %s.", setting.Snapshot)
	}
	return s.refuseReadOnly(command)
}

// refuseEffect is for what even a read-only transaction may do.
func (s *Session) refuseEffect(command string) error {
	if s.client.QueriesOnly {
		return sqlerr.New(sqlerr.ReadOnlyTransaction, "cannot execute %s in a read-only request", command)
	}
	return nil
}

func (s *Session) refuseReadOnly(command string) error {
	if s.current.values[setting.ReadOnly] == "on" {
		return sqlerr.New(sqlerr.ReadOnlyTransaction, "cannot execute %s in a read-only transaction", command)
	}
	return s.refuseEffect(command)
}
