package pgwire

import (
	"bytes"
	"context"
	"io"
	"net"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/lobby"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

// A replay is a socket whose client has sent everything and gone, which cancels any slow statement.
type replay struct {
	net.Conn
	sent     io.Reader
	answered bytes.Buffer
}

func (r *replay) Read(p []byte) (int, error)  { return r.sent.Read(p) }
func (r *replay) Write(p []byte) (int, error) { return r.answered.Write(p) }

func FuzzConversation(f *testing.F) {
	for _, messages := range [][]message{
		{query("CREATE TABLE t (id int PRIMARY KEY, s text); COPY t FROM STDIN"), copyData("1\ta\n"), copyDone, query("COPY t TO STDOUT (FORMAT binary)")},
		{
			query("BEGIN"), parse("s", "SELECT $1::int[], generate_series(1, $2)", 0, 23), describe('S', "s"),
			withFormats(bind("p", "s", "{1}", "\x00\x00\x00\x03"), []int16{0, 1}, []int16{1}), describe('P', "p"), execute("p", 2),
			&pgproto3.Flush{}, execute("p", 0), closeObject('P', "p"), &pgproto3.Sync{},
		},
		{query("DECLARE c CURSOR WITH HOLD FOR SELECT 1"), execute("c", 1), &pgproto3.FunctionCall{}, &pgproto3.CopyFail{}, &pgproto3.Terminate{}},
	} {
		var sent []byte
		for _, m := range append([]message{&pgproto3.SSLRequest{}, startup(pgproto3.ProtocolVersion32, "options", "-c TimeZone=UTC")}, messages...) {
			var err error
			sent, err = m.Encode(sent)
			must(f, err)
		}
		f.Add(sent)
	}
	f.Fuzz(func(t *testing.T, sent []byte) {
		db, err := engine.Open("/data", engine.Options{FS: faultfs.New(1), MemoryLimit: 32 << 20})
		must(t, err)
		defer db.Crash()
		s := &server{
			Options: Options{MaxSessions: 1, MaxMessage: 128 << 20, StartupTimeout: time.Minute},
			db:      db, address: &net.TCPAddr{IP: net.IPv6loopback}, sockets: lobby.New(1), sessions: map[uint32]*conn{},
		}
		pipe, _ := net.Pipe()
		socket := &replay{Conn: pipe, sent: bytes.NewReader(sent)}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		s.serve(ctx, socket)

		answers := bytes.NewReader(bytes.TrimLeft(socket.answered.Bytes(), "N")) // encryption was declined
		frontend := pgproto3.NewFrontend(answers, nil)
		for answers.Len() > 0 || frontend.ReadBufferLen() > 0 {
			answer, err := frontend.Receive()
			must(t, err)
			if failure, ok := answer.(*pgproto3.ErrorResponse); ok && failure.Code == string(sqlerr.InternalError) {
				t.Fatal(failure.Message)
			}
		}
	})
}
