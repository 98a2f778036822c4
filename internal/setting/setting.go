// Package setting is the table of what SET and SHOW know: each setting's name, its first value, and the values that it takes.
// It holds no state. A session's own values are the engine's.
package setting

import (
	"strings"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

// The settings that the engine itself reads.
const (
	TimeZone         = "TimeZone"
	SearchPath       = "search_path"
	StatementTimeout = "statement_timeout"
	IdleTimeout      = "idle_in_transaction_session_timeout"
	IsSuperuser      = "is_superuser"
	SessionUser      = "session_authorization"
	EnableRollups    = "enable_rollups"
	Consistency      = "millrace.consistency"
	Snapshot         = "millrace.snapshot"
	StallTimeout     = "millrace.stall_timeout"
	SlowQuery        = "log_min_duration_statement"
	ApplicationName  = "application_name"
	MinMessages      = "client_min_messages"
	Isolation        = "transaction_isolation"
	ReadOnly         = "transaction_read_only"
	DefaultIsolation = "default_transaction_isolation"
	DefaultReadOnly  = "default_transaction_read_only"
)

// RepeatableRead is the value of Isolation under which a transaction keeps its snapshot.
const RepeatableRead = "repeatable read"

// A Definition is one row of the table of settings.
type Definition struct {
	Name     string
	Initial  string
	Reported bool // to clients, whenever it changes
	// check returns a value as SHOW spells it, or refuses it. Without one the setting cannot be changed.
	check       func(name, value string) (string, error)
	Description string
}

// IsFixed reports whether the setting cannot be changed.
func (d Definition) IsFixed() bool { return d.check == nil }

const reported, quiet = true, false

// All is in the order of SHOW ALL.
var All = []Definition{
	{ApplicationName, "", reported, anyText, "The client's name for itself."},
	{"bytea_output", "hex", quiet, only("hex"), "The text form of binary strings."},
	{"client_encoding", "UTF8", reported, checkEncoding, "The client's character set."},
	{MinMessages, "notice", quiet, oneOf(MessageLevels...), "The lowest level of message that the client is sent."},
	{"DateStyle", "ISO, MDY", reported, checkDateStyle, "The text form of dates and times."},
	{"default_table_access_method", "columnar", quiet, only("columnar"), "How tables are stored, as pg_am names it."},
	{DefaultIsolation, "read committed", quiet, checkIsolation, "The isolation level of new transactions."},
	{DefaultReadOnly, "off", reported, checkBool, "Whether new transactions are read-only."},
	{EnableRollups, "on", quiet, checkBool, "Whether queries on a table may be answered from its roll-ups."},
	{"extra_float_digits", "1", quiet, checkFloatDigits, "Above zero, floats are printed exactly."},
	{IdleTimeout, "1h", quiet, checkTimeout, "The longest that a connection may rest in a transaction, or 0 for no limit."},
	{"in_hot_standby", "off", reported, nil, "Whether the server is a standby."},
	{"integer_datetimes", "on", reported, nil, "Whether times are integers on the wire."},
	{"IntervalStyle", "postgres", reported, only("postgres"), "The text form of intervals."},
	{IsSuperuser, "on", reported, nil, "Whether the user may do everything."},
	{"jit", "off", quiet, always("off"), "Queries are not compiled to machine code."},
	{"lock_timeout", "0", quiet, noTimeout, "Waits are limited by statement_timeout alone."},
	{SlowQuery, "-1", quiet, checkSlowQuery, "The time from which a statement is logged as slow, or -1 for never."},
	{"max_identifier_length", "63", quiet, nil, "The length of the longest name, in bytes."},
	{"max_index_keys", "32", quiet, nil, "The most columns in a key."},
	{Consistency, "fresh", quiet, oneOf("fresh", "stale"), "Whether a cluster's queries see all acknowledged writes, or what its nodes have."},
	{Snapshot, "", quiet, anyText, "The named snapshot that queries read, or nothing for the present."},
	{StallTimeout, "1h", quiet, checkTimeout, "The longest that a statement waits for its client to send or take data, or 0 for no limit."},
	{"password_encryption", "scram-sha-256", quiet, only("scram-sha-256"), "How passwords are stored."},
	{"role", "none", quiet, only("none"), "The role that the session acts as, in place of its user."},
	{SearchPath, `"$user", public`, reported, checkSearchPath, "The schemas in which names are looked up."},
	{"server_encoding", "UTF8", reported, nil, "The character set of stored text."},
	{"server_version", "18.0", reported, nil, "The version of PostgreSQL whose dialect is spoken."},
	{"server_version_num", "180000", quiet, nil, "The same, as an integer."},
	{SessionUser, "millrace", reported, anyText, "The session's user."},
	{"standard_conforming_strings", "on", reported, always("on"), "Backslashes in '...' are ordinary characters."},
	{StatementTimeout, "0", quiet, checkTimeout, "The longest that a statement may run, or 0 for no limit."},
	{"synchronous_commit", "on", quiet, always("on"), "A write is synced before it is acknowledged."},
	{TimeZone, "UTC", reported, checkZone, "The time zone in which times are shown and read."},
	{Isolation, "read committed", quiet, checkIsolation, "The isolation level of the current transaction."},
	{ReadOnly, "off", quiet, checkBool, "Whether the current transaction is read-only."},
}

// MessageLevels are the values of client_min_messages, lowest first.
var MessageLevels = []string{"debug5", "debug4", "debug3", "debug2", "debug1", "log", "notice", "warning", "error"}

// Find looks a setting up by name, in any case. A name with a dot is the user's own, and holds any text.
func Find(name string) (Definition, error) {
	names := make([]string, len(All))
	for i, d := range All {
		if names[i] = d.Name; strings.EqualFold(d.Name, name) {
			return d, nil
		}
	}
	if prefix, _, dotted := strings.Cut(strings.ToLower(name), "."); dotted && prefix != "millrace" {
		return Definition{Name: strings.ToLower(name), check: anyText}, nil
	}
	return Definition{}, Unknown(name).WithHint("%s", sqlerr.Suggest(name, names))
}

// Check returns a setting's name and value as SHOW spells them.
func Check(name, value string) (_, _ string, err error) {
	d, err := Find(name)
	if err != nil {
		return "", "", err
	}
	if d.IsFixed() {
		return "", "", sqlerr.New(sqlerr.CantChangeRuntimeParam, "parameter %q cannot be changed", d.Name)
	}
	value, err = d.check(d.Name, value)
	return d.Name, value, err
}

// Unknown is the error for a name that no setting has.
func Unknown(name string) *sqlerr.Error {
	return sqlerr.New(sqlerr.UndefinedObject, "unrecognized configuration parameter %q", name)
}
