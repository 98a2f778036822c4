package pgcatalog

import "github.com/millrace-db/millrace/internal/catalog"

// A Backend is a session. Its times are in microseconds, and zero if there is none.
type Backend struct {
	PID                       uint32
	User                      catalog.UserID
	Address                   string // "" within the process
	Port                      int
	Application, State, Query string

	Opened, TransactionStart, QueryStart, Changed int64
}

var activityTable = table{12226, "pg_stat_activity", `datid oid ?, datname name ?, pid int4 ?, leader_pid int4, usesysid oid ?, usename name ?,
	application_name|client_addr text ?, client_hostname text, client_port int4 ?, backend_start|xact_start|query_start|state_change timestamptz ?,
	wait_event_type|wait_event|state text ?, backend_xid|backend_xmin oid, query_id int8, query|backend_type text ?`, backendRows}

func backendRows(c *Catalog, add addRow) {
	if c.Backends == nil {
		return
	}
	for _, b := range c.Backends() {
		var name any
		if user := c.Access.User(b.User); user != nil {
			name = user.Name
		}
		remote, idle := b.Address != "", b.State != "active"
		add(databaseOID, c.Database, int64(b.PID), roleOID(b.User), name, b.Application, when(remote, b.Address), either(remote, b.Port, -1),
			b.Opened, when(b.TransactionStart != 0, b.TransactionStart), when(b.QueryStart != 0, b.QueryStart), b.Changed,
			when(idle, "Client"), when(idle, "ClientRead"), b.State, b.Query, "client backend")
	}
}
