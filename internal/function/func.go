// Package function is the registry of scalar functions, operators and casts.
//
// A function computes a batch at a time on Flat vectors. It need not think about NULLs, constants,
// dictionaries or deleted rows: package expr does that once for all of them.
package function

import (
	"context"
	"strings"
	"time"

	"github.com/millrace-db/millrace/internal/memory"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// Volatility says when a function may be evaluated, and how often.
type Volatility uint8

// The volatilities.
const (
	Immutable Volatility = iota // depends on its arguments alone
	Stable                      // also on the Env, so it is fixed for one run of a statement
	Volatile                    // must run once for each row
)

// Env is what a function can know about the statement that calls it.
type Env struct {
	Context          context.Context // ends when the statement is cancelled
	Scratch          *memory.Scratch // counts the values that functions make, or is nil
	Zone             *time.Location
	TransactionStart int64 // microseconds since 1970, UTC
	StatementStart   int64
	Setting          func(name string) (value string, known bool)
	Assign           func(name string, value *string, local bool) (string, error) // set_config; nil away from a session
	Database, User   string
	ProcessID        uint32
	Catalog          func() Catalog // or nil
	Sessions         Signaller      // or nil
}

// A Signaller stops the work of sessions.
type Signaller interface {
	// Signal cancels a session's statements, or ends it and waits so long for that. It reports whether it did.
	Signal(pid uint32, terminate bool, patience time.Duration) (bool, error)
}

// A Site is one call of a function in a running statement.
type Site struct {
	Env    *Env
	Args   []types.Type
	Result types.Type       // with its modifier, which a cast applies
	Consts []*vector.Vector // for each argument, its one Flat row if all rows share it, else nil
}

// A Kernel fills dst, which is already Reset to the result type and the number of rows. The arguments are
// Flat, constants too, and hold no NULLs unless the function SeesNulls. A kernel may call dst.SetNull, and
// may return strings that are parts of its arguments or that it put in dst.CopyString.
// It is used by one goroutine, so it may keep caches.
type Kernel func(dst *vector.Vector, args []*vector.Vector) error

// A Shortcut is tried before the Kernel, on arguments in any form, with their NULLs. It sets dst, in any form
// and perhaps borrowing from them, or declines the batch. It cannot fail, and is used by one goroutine.
type Shortcut func(dst *vector.Vector, args []*vector.Vector) (done bool)

// A Func is one overload of a function or operator, or one cast. It is shared and never changes.
type Func struct {
	Name       string // "date_trunc", "+", "~~"
	Args       []types.Type
	Result     types.Type
	Volatility Volatility
	SeesNulls  bool // otherwise a NULL argument gives NULL without a call
	Prepare    func(site Site) (Kernel, error)
	Shortcut   func(site Site) Shortcut // nil for most, and may return nil
	Set        *Set                     // for a function that returns rows, else nil
	Zone       string                   // the time zone that InZone has fixed, or ""
	Custom     bool                     // it belongs to one database, and is in no registry

	needsSession bool
}

// IsOperator reports whether f is written between its two arguments, or before its only one.
func (f *Func) IsOperator() bool { return isOperator(f.Name) }

func isOperator(name string) bool { return strings.Trim(name, "+-*/<>=~!@#%^&|`?") == "" }

// IsCast reports whether f came from Cast.
func (f *Func) IsCast() bool { return f.Name == castName || f.Name == assignmentCastName }

// NeedsSession reports whether f reads or changes more of the Env than its plain values, so that only the node
// that has the session can run it.
func (f *Func) NeedsSession() bool { return f.needsSession }
