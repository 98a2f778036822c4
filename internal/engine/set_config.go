package engine

import (
	"slices"
	"sync"

	"github.com/millrace-db/millrace/internal/setting"
)

// assignments are the calls of set_config that have yet to take effect. A query's workers make them, and only the
// session's own goroutine may change its settings.
type assignments struct {
	mu      sync.Mutex
	pending []assignment
}

type assignment struct {
	Setting
	local bool
}

// assign is set_config. A nil value stands for the initial one. It returns the value as SHOW will spell it.
func (s *Session) assign(name string, value *string, local bool) (string, error) {
	if value == nil {
		initial, _ := s.initial.lookUp(name)
		value = &initial
	}
	name, spelled, err := setting.Check(name, *value)
	if err != nil {
		return "", err
	}
	a := &s.assignments
	a.mu.Lock()
	defer a.mu.Unlock()
	overridden := func(earlier assignment) bool { return earlier.Name == name && earlier.local == local }
	a.pending = append(slices.DeleteFunc(a.pending, overridden), assignment{Setting{name, spelled}, local})
	if len(a.pending) > 2*(len(setting.All)+maxOwnSettings) { // each may be there as local and as lasting
		return "", errTooManySettings
	}
	return spelled, nil
}

// applyAssignments ends a step of a statement, which gave err. It drops them if that has failed.
func (s *Session) applyAssignments(err error) error {
	a := &s.assignments
	a.mu.Lock()
	pending := a.pending
	a.pending = nil
	a.mu.Unlock()
	for i := 0; err == nil && i < len(pending); i++ {
		err = s.set(pending[i].Name, pending[i].Value, pending[i].local)
	}
	return err
}
