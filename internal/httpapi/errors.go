package httpapi

import (
	"errors"
	"net/http"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

// A message is an error or a notice as clients see it.
type message struct {
	Severity string      `json:"severity,omitempty"` // of a notice
	SQLState sqlerr.Code `json:"sqlstate"`
	Message  string      `json:"message"`
	Detail   string      `json:"detail,omitempty"`
	Hint     string      `json:"hint,omitempty"`
	Where    string      `json:"where,omitempty"`
	Position int         `json:"position,omitempty"` // in characters of the SQL, from 1
}

type errorBody struct {
	Error message `json:"error"`
}

func messageOf(e *sqlerr.Error, sql string) message {
	m := message{SQLState: e.Code, Message: e.Message, Detail: e.Detail, Hint: e.Hint, Where: e.Where}
	if e.Offset > 0 && sql != "" {
		m.Position = utf8.RuneCountInString(sql[:min(e.Offset-1, len(sql))]) + 1
	}
	return m
}

// A statusError is one whose status does not follow from its SQLSTATE.
type statusError struct {
	error
	status int
}

func (e statusError) Unwrap() error { return e.error }

func withStatus(status int, err *sqlerr.Error) error { return statusError{err, status} }

// retryLater refuses a request that has had no effect, and that may well pass after a wait.
func retryLater(w *response, wait time.Duration, err *sqlerr.Error) error {
	w.Header().Set("Retry-After", strconv.Itoa(max(1, int((wait+time.Second-1)/time.Second))))
	return withStatus(http.StatusTooManyRequests, err)
}

// statuses goes by SQLSTATE, or else by its class. What is not here is the request's own fault.
var statuses = map[sqlerr.Code]int{
	sqlerr.InvalidAuthorization:       http.StatusForbidden,
	sqlerr.InsufficientPrivilege:      http.StatusForbidden,
	sqlerr.ReadOnlyTransaction:        http.StatusForbidden,
	sqlerr.UniqueViolation:            http.StatusConflict,
	sqlerr.SerializationFailure:       http.StatusConflict,
	"55":                              http.StatusConflict,
	sqlerr.SnapshotTooOld:             http.StatusGone,
	sqlerr.UndefinedFile:              http.StatusBadRequest,
	sqlerr.StatementCompletionUnknown: http.StatusInternalServerError,
	"58":                              http.StatusInternalServerError,
	"XX":                              http.StatusInternalServerError,
	"53":                              http.StatusServiceUnavailable,
	sqlerr.ConnectionFailure:          http.StatusServiceUnavailable,
	sqlerr.AdminShutdown:              http.StatusServiceUnavailable,
	sqlerr.QueryCanceled:              http.StatusGatewayTimeout,
}

func statusOf(r *request, err error) int {
	if own, ok := errors.AsType[statusError](err); ok {
		return own.status
	}
	code := sqlerr.From(err).Code
	if r.PathValue("table") != "" && (code == sqlerr.UndefinedTable || code == sqlerr.InvalidSchemaName) {
		return http.StatusNotFound
	}
	for _, key := range []sqlerr.Code{code, code[:2]} {
		if status, listed := statuses[key]; listed {
			return status
		}
	}
	return http.StatusBadRequest
}
