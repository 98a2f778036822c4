package engine

import (
	"cmp"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/setting"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sql/parse"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// settings never change, so a running statement or a savepoint keeps them by keeping the pointer.
type settings struct {
	values  map[string]string // by the definition's name
	zone    *time.Location
	timeout time.Duration
	stall   time.Duration
	slow    time.Duration // negative for never
	path    []string      // of search_path

	snapshot *chosenSnapshot // nil for the present
}

// maxOwnSettings bounds those with a dot in their names, since each change copies all.
const maxOwnSettings = 1000

var errTooManySettings = sqlerr.New(sqlerr.ProgramLimitExceeded, "a session can have at most %d settings of its own", maxOwnSettings).
	WithHint("RESET ALL removes them.")

var factorySettings = func() *settings {
	s := &settings{values: map[string]string{}, zone: time.UTC, slow: -1}
	for _, d := range setting.All {
		s.values[d.Name] = d.Initial
	}
	s.path, _ = setting.ParsePath(s.values[setting.SearchPath])
	s.stall = durationOf(s.values[setting.StallTimeout])
	return s
}()

// with returns the settings with one value changed, which has passed setting.Check.
func (s *settings) with(name, value string) *settings {
	if old, known := s.values[name]; known && old == value {
		return s
	}
	next := &settings{maps.Clone(s.values), s.zone, s.timeout, s.stall, s.slow, s.path, s.snapshot}
	next.values[name] = value
	switch name {
	case setting.TimeZone:
		next.zone, _ = datetime.SettingZone(value)
	case setting.SearchPath:
		next.path, _ = setting.ParsePath(value)
	case setting.StatementTimeout:
		next.timeout = durationOf(value)
	case setting.StallTimeout:
		next.stall = durationOf(value)
	case setting.SlowQuery:
		next.slow = durationOf(value)
	}
	return next
}

// durationOf reads a time that has passed setting.Check.
func durationOf(value string) time.Duration {
	millis, _ := setting.ParseMillis(value)
	return time.Duration(millis) * time.Millisecond
}

// withSlowQuery rounds the time up to milliseconds. It changes nothing for zero.
func (s *settings) withSlowQuery(from time.Duration) *settings {
	_, value, err := setting.Check(setting.SlowQuery, strconv.FormatInt((from+time.Millisecond-1).Milliseconds(), 10))
	if from <= 0 || err != nil {
		return s
	}
	return s.with(setting.SlowQuery, value)
}

func (s *settings) readsStale() bool { return s.values[setting.Consistency] == "stale" }

// application returns as much of the client's name as PostgreSQL keeps.
func (s *settings) application() string {
	name := s.values[setting.ApplicationName]
	return strings.ToValidUTF8(name[:min(len(name), 63)], "")
}

// settingTo returns a function that gives settings a value, which has passed setting.Check.
func (db *DB) settingTo(name, value string) (func(*settings) *settings, error) {
	if name != setting.Snapshot {
		return func(s *settings) *settings { return s.with(name, value) }, nil
	}
	chosen, err := db.chooseSnapshot(value)
	return func(s *settings) *settings { return s.withSnapshot(chosen) }, err
}

// withModesOf returns the settings with the transaction modes that other has under the given names.
func (s *settings) withModesOf(other *settings, isolationName, readOnlyName string) *settings {
	return s.with(setting.Isolation, other.values[isolationName]).with(setting.ReadOnly, other.values[readOnlyName])
}

func (s *settings) lookUp(name string) (value string, known bool) {
	if d, err := setting.Find(name); err == nil {
		value, known = s.values[d.Name]
	}
	return value, known
}

// settle drops local values, as between transactions.
func (s *Session) settle() {
	s.lasting = s.lasting.withModesOf(s.lasting, setting.DefaultIsolation, setting.DefaultReadOnly)
	s.current = s.lasting
}

// A Setting is a setting's name, as PostgreSQL spells it, and its value.
type Setting struct{ Name, Value string }

// ChangedSettings returns those of the settings that PostgreSQL reports to clients whose values changed
// since the last call. The first call returns them all.
func (s *Session) ChangedSettings() []Setting {
	if s.reported == s.current {
		return nil
	}
	var changed []Setting
	for _, d := range setting.All {
		if value := s.current.values[d.Name]; d.Reported && (s.reported == nil || s.reported.values[d.Name] != value) {
			changed = append(changed, Setting{d.Name, value})
		}
	}
	s.reported = s.current
	return changed
}

// Zone returns the session's time zone, for the text forms of its parameters and results.
func (s *Session) Zone() *time.Location { return s.current.zone }

// IdleLimit returns how long a door may wait for the client while a transaction is open, or 0 for no limit.
func (s *Session) IdleLimit() time.Duration {
	if s.txn == nil {
		return 0
	}
	return durationOf(s.current.values[setting.IdleTimeout])
}

// StallLimit returns how long a door may wait for the client in the middle of a statement, or 0 for no limit.
func (s *Session) StallLimit() time.Duration { return s.current.stall }

func (s *Session) set(name, value string, local bool) error {
	name, value, err := setting.Check(name, value)
	if err = cmp.Or(err, checkSameUser(s.user, name, value), s.db.checkMaySet(s.user, name, value)); err != nil {
		return err
	}
	if name == setting.Isolation || name == setting.ReadOnly {
		if local = true; s.txn != nil && s.current.values[name] != value {
			if err := s.txn.allowMode(name, value); err != nil {
				return err
			}
		}
	}
	if _, known := s.current.values[name]; !known && len(s.current.values) >= len(setting.All)+maxOwnSettings {
		return errTooManySettings
	}
	change, err := s.db.settingTo(name, value)
	if err != nil {
		return err
	}
	if s.current = change(s.current); !local {
		s.lasting = change(s.lasting)
	}
	if s.txn == nil {
		s.settle()
	}
	return nil
}

func (s *Session) runSet(set *ast.Set) error {
	if set.Local && s.txn == nil {
		s.notify("WARNING", outsideBlock("SET LOCAL"))
	}
	values := set.Values
	switch {
	case values == nil:
		value, _ := s.initial.lookUp(set.Name)
		values = []string{value}
	case set.Name == setting.SearchPath:
		values = make([]string, len(set.Values))
		for i, schema := range set.Values {
			values[i] = parse.QuoteIdent(schema)
		}
	case len(values) > 1 && set.Name != "datestyle":
		return sqlerr.New(sqlerr.InvalidParameterValue, "SET %s takes only one argument", set.Name)
	}
	return s.set(set.Name, strings.Join(values, ", "), set.Local)
}

func (s *Session) resetAll() {
	s.current, s.lasting = s.initial.withModesOf(s.current, setting.Isolation, setting.ReadOnly), s.initial
	if s.txn == nil {
		s.settle()
	}
}

// setModes sets the modes of this transaction, or with a prefix of "default_" those of later ones.
// DEFERRABLE only affects serializable transactions.
func (s *Session) setModes(modes ast.Modes, prefix string) error {
	if modes.Isolation != "" {
		if err := s.set(prefix+setting.Isolation, modes.Isolation, false); err != nil {
			return err
		}
	}
	switch {
	case modes.ReadOnly == nil:
		return nil
	case *modes.ReadOnly:
		return s.set(prefix+setting.ReadOnly, "on", false)
	}
	return s.set(prefix+setting.ReadOnly, "off", false)
}

func showColumns(show *ast.Show) ([]Column, error) {
	if show.Name == "" {
		return textColumns("name", "setting", "description"), nil
	}
	d, err := setting.Find(show.Name)
	return textColumns(d.Name), err
}

// show returns the cells of SHOW's result, row after row.
func (s *Session) show(name string) ([]string, error) {
	if name != "" {
		value, known := s.current.lookUp(name)
		if !known {
			return nil, setting.Unknown(name)
		}
		return []string{value}, nil
	}
	var cells []string
	for _, d := range setting.All {
		cells = append(cells, d.Name, s.current.values[d.Name], d.Description)
	}
	return cells, nil
}
