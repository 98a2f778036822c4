package engine

import (
	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/setting"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// A chosenSnapshot is what the setting millrace.snapshot named when it was set. It holds no files, and a later
// snapshot of the same name does not take its place.
type chosenSnapshot struct {
	shard.Pin
	catalog   *catalog.Catalog
	inherited bool
}

// inherited reports whether a view is from before Open. Its temporary schemas then belong to sessions that are gone,
// whose numbers others have now.
func (db *DB) inherited(v *view) bool { return db.cluster == nil && v.sequence(0) <= db.recovered }

// chooseSnapshot returns nil for the empty name.
func (db *DB) chooseSnapshot(name string) (*chosenSnapshot, error) {
	if name == "" {
		return nil, nil
	}
	pin, err := db.findSnapshot(name)
	if err != nil {
		return nil, err
	}
	v, err := db.openSnapshot(db.life, pin.ID)
	if err != nil {
		return nil, err
	}
	defer v.release()
	return &chosenSnapshot{pin, v.catalog(), db.inherited(v)}, nil
}

func (s *settings) withSnapshot(chosen *chosenSnapshot) *settings {
	var name string
	if chosen != nil {
		name = chosen.Name
	}
	next := *s.with(setting.Snapshot, name)
	next.snapshot = chosen
	return &next
}

// readChosen opens the snapshot that the session reads.
func (s *Session) readChosen() (*view, error) {
	chosen := s.current.snapshot
	v, err := s.db.openSnapshot(s.db.life, chosen.ID)
	if sqlerr.Is(err, sqlerr.SnapshotTooOld) {
		return nil, sqlerr.New(sqlerr.SnapshotTooOld, "snapshot %q has expired or been dropped", chosen.Name).
			WithHint("Return to the present with RESET %s.", setting.Snapshot)
	}
	return v, err
}

// tempSchema returns the schema in which the statement finds temporary tables.
func (x *execution) tempSchema() string { return x.session.tempSchemaUnder(x.settings) }

func (s *Session) tempSchemaUnder(settings *settings) string {
	if chosen := settings.snapshot; chosen != nil && chosen.inherited {
		return "pg_temp_0" // no session has that number
	}
	return s.tempSchema
}
