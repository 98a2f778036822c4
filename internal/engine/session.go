package engine

import (
	"cmp"
	"context"
	"io"
	"math"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/setting"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/telemetry"
)

// A Notice is a message that does not fail its statement.
type Notice struct {
	Severity string // "NOTICE" or "WARNING"
	*sqlerr.Error
}

// A Client is what a session needs from its door. Any field may be left out.
type Client struct {
	// User is who the client is, as Logins has found. Left out, it is the administrator.
	User catalog.UserID
	// Token is the bearer token that the client has shown, if any. The session can do nothing that outlasts it.
	Token string
	// QueriesOnly is for SQL that the client does not vouch for. Unlike a read-only transaction, no statement can
	// lift it, and it also refuses what changes anything other than rows.
	QueriesOnly bool
	Notice      func(Notice)
	// CopyIn starts a COPY FROM STDIN of so many columns. The reader may be read from another goroutine,
	// but never after Execute has returned, so a Read that may block must give up when ctx ends.
	// A COPY commits only once it has read to io.EOF.
	CopyIn func(ctx context.Context, columns int, binary bool) (io.Reader, error)
	// CopyOut starts a COPY TO STDOUT of so many columns. In the formats that have rows, each Write is one row.
	// The writer is closed only if the data is whole.
	CopyOut func(columns int, binary bool) (io.WriteCloser, error)
	// Settings are the session's initial values, to which RESET returns. Names ignore case.
	Settings map[string]string
	// ProcessID is what pg_backend_pid returns. Default: a random one.
	ProcessID uint32

	// Door and Address say where the client has come from.
	Door    telemetry.Door
	Address netip.AddrPort
	// Terminate has the door drop its client, for pg_terminate_backend. Any goroutine may call it, even after Close.
	Terminate func(cause error)
}

// A Session is one client's settings, prepared statements and transaction. It and its Results are for one
// goroutine at a time; cancel a statement through its context.
type Session struct {
	db       *DB
	client   Client
	user     *catalog.User // as of its last statement
	prepared preparedSet
	lookUps  map[string]*Prepared // see prepareLookUp
	cursors  map[string]*cursor
	declared sync.Map  // the same as pgcatalog.Cursors, which a query's workers may read
	results  []*Result // those that are open

	inspected []*queriedFiles // by the last Prepare that read files

	tempSchema string // exists from its first table or view

	initial  *settings
	lasting  *settings // what a commit leaves in force
	current  *settings // with SET LOCAL too
	reported *settings

	assignments assignments
	presence    presence

	txn      *transaction // nil when each statement commits alone
	implicit bool         // between BeginImplicit and EndImplicit
}

// NewSession fails if one of the client's settings is refused.
func (db *DB) NewSession(client Client) (*Session, error) {
	user := db.catalog().User(client.User)
	if user == nil {
		return nil, errRoleDropped
	}
	initial := db.settings.withUser(user)
	for name, value := range client.Settings {
		name, value, err := setting.Check(name, value)
		if err = cmp.Or(err, checkSameUser(user, name, value), db.checkMaySet(user, name, value)); err != nil {
			return nil, err
		}
		change, err := db.settingTo(name, value)
		if err != nil {
			return nil, sqlerr.From(err)
		}
		initial = change(initial)
	}
	if client.ProcessID == 0 {
		client.ProcessID = 1 + rand.Uint32N(math.MaxInt32)
	}
	number := db.sessions.Add(1)
	s := &Session{
		db: db, client: client, user: user, lookUps: map[string]*Prepared{}, cursors: map[string]*cursor{},
		tempSchema: tempPrefix + strconv.FormatInt(number, 10), initial: initial, lasting: initial,
	}
	s.settle()
	s.enrol(number)
	return s, nil
}

const tempPrefix = "pg_temp_"

// sessionOf returns the number of the session that a temporary schema belongs to.
func sessionOf(schema string) int64 {
	number, _ := strconv.ParseInt(strings.TrimPrefix(schema, tempPrefix), 10, 64)
	return number
}

// Close closes the session's results and cursors, rolls back its transaction and drops its temporary tables.
func (s *Session) Close() {
	s.client.Notice = nil
	s.closeCursors(func(*cursor) bool { return true })
	s.closeResults(func(*Result) bool { return true })
	s.closeFiles(&s.inspected)
	if s.txn != nil {
		s.rollback()
	}
	_ = s.db.use(func() error { return s.dropTemporary(s.db.life) }) // or else the next Open does
	s.presence.withdraw()
}

func (s *Session) closeResults(match func(*Result) bool) {
	for _, r := range slices.Clone(s.results) {
		if match(r) {
			r.finish(errResultClosed)
		}
	}
}

// do is the way in for each call that can fail: an error fails the open transaction.
func (s *Session) do(work func() error) error {
	if err := s.db.use(work); err != nil {
		s.Fail()
		return sqlerr.From(err)
	}
	return nil
}

func (s *Session) notify(severity string, message *sqlerr.Error) {
	level := slices.Index(setting.MessageLevels, strings.ToLower(severity))
	if s.client.Notice != nil && level >= slices.Index(setting.MessageLevels, s.current.values[setting.MinMessages]) {
		s.client.Notice(Notice{severity, message})
	}
}

// Run runs a script as PostgreSQL runs a simple query: as one implicit transaction that stops at the first
// error. It calls each with every statement's Result, under sqlerr.Guard, then drains and closes that Result.
func (s *Session) Run(ctx context.Context, script string, each func(*Result) error) error {
	statements, err := s.Parse(script)
	if len(statements) > 1 {
		s.BeginImplicit()
	}
	for i := 0; err == nil && i < len(statements); i++ {
		err = s.runOne(ctx, statements[i], i == len(statements)-1, each)
	}
	if err != nil {
		s.Fail()
		_ = s.EndImplicit(ctx) // only a commit can fail
		return sqlerr.From(err)
	}
	return s.EndImplicit(ctx)
}

func (s *Session) runOne(ctx context.Context, statement Statement, last bool, each func(*Result) error) error {
	p, err := s.Prepare(ctx, "", statement, nil)
	if err != nil {
		return err
	}
	result, err := s.Execute(ctx, p, nil)
	if err != nil {
		return err
	}
	defer result.Close()
	if last && result.x == nil {
		// A client takes the last command tag, or rows that were written, to mean that the script has committed.
		if err := s.EndImplicit(ctx); err != nil {
			return err
		}
	}
	if err := sqlerr.Guard(func() error { return each(result) }); err != nil {
		return err
	}
	for result.x != nil && result.source != nil {
		if _, err := result.Next(); err != nil {
			return err
		}
	}
	return nil
}
