// Package sqlerr is the one error type that users see, through every door.
//
// An error says what went wrong (Message), where (Offset or Where) and what to try (Hint). Drivers branch on
// its Code, which is the SQLSTATE that PostgreSQL gives for the same mistake.
package sqlerr

import (
	"context"
	"errors"
	"fmt"
	"syscall"
)

// An Error is a failure with a SQLSTATE.
type Error struct {
	Code    Code
	Message string
	Detail  string
	Hint    string
	Where   string // the place outside the statement: "orders.csv, line 7, column cents"
	Offset  int    // 1-based byte position in the statement's text, or 0
	File    string // the stored file that is damaged, if that is the trouble
	cause   error
}

// New formats an error as fmt.Errorf does; a %w operand stays reachable by errors.Is.
func New(code Code, format string, args ...any) *Error {
	err := fmt.Errorf(format, args...)
	return &Error{Code: code, Message: err.Error(), cause: errors.Unwrap(err)}
}

// Unsupported refuses a feature by name.
func Unsupported(format string, args ...any) *Error {
	return New(FeatureNotSupported, "%s is not supported", fmt.Sprintf(format, args...))
}

// Corrupt reports a damaged stored file by name.
func Corrupt(file, format string, args ...any) *Error {
	err := New(DataCorrupted, "file %s is damaged: %s", file, fmt.Sprintf(format, args...))
	err.File = file
	return err
}

// NewerFormat refuses something that a later release has stored, such as "file x".
func NewerFormat(what string, found, known int) *Error {
	return New(FeatureNotSupported, "%s has format version %d, and this build reads up to %d", what, found, known).WithHint(UseLaterRelease)
}

// UseLaterRelease is the hint for whatever is stored in a form that this build does not know.
const UseLaterRelease = "Use the release of Millrace that wrote it, or a later one."

func (e *Error) Error() string {
	if e.Where != "" {
		return e.Where + ": " + e.Message
	}
	return e.Message
}

func (e *Error) Unwrap() error { return e.cause }

// SQLState returns the five-character code, under the method name that pgx's errors use too.
func (e *Error) SQLState() string { return string(e.Code) }

// WithHint returns a copy of e that says what to try.
func (e Error) WithHint(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return &e
}

// WithDetail returns a copy of e with a second sentence about the cause.
func (e Error) WithDetail(format string, args ...any) *Error {
	e.Detail = fmt.Sprintf(format, args...)
	return &e
}

// Because returns a copy of e in which errors.Is finds cause.
func (e Error) Because(cause error) *Error {
	e.cause = cause
	return &e
}

// In returns a copy of e that names its place in a file or stream.
func (e Error) In(format string, args ...any) *Error {
	e.Where = fmt.Sprintf(format, args...)
	return &e
}

// At returns a copy of e that points at a 1-based byte position, unless e already points somewhere.
func (e Error) At(offset int) *Error {
	if e.Offset == 0 {
		e.Offset = offset
	}
	return &e
}

// From gives any non-nil error a SQLSTATE. What nobody classified is our own bug.
func From(err error) *Error {
	var known *Error
	var errno syscall.Errno
	switch {
	case errors.As(err, &known):
		return known
	case errors.Is(err, context.Canceled):
		return &Error{Code: QueryCanceled, Message: "canceling statement due to user request", cause: err}
	case errors.Is(err, context.DeadlineExceeded):
		return &Error{Code: QueryCanceled, Message: "canceling statement due to statement timeout", cause: err}
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return New(DiskFull, "%w", err)
	case errors.As(err, &errno):
		return New(IOError, "%w", err)
	}
	return New(InternalError, "%w", err)
}

// Is reports whether err carries the given SQLSTATE.
func Is(err error, code Code) bool {
	return err != nil && From(err).Code == code
}
