//go:build services && linux

package soaktest

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"

	"github.com/jackc/pgx/v5/pgproto3"
)

// bigResult is more than the buffers of a socket hold.
const bigResult = "SELECT *, repeat(note, 8) FROM orders"

// neglect lists the ways to take something from a server and never give it back. Their sockets stay open until the
// run ends, so only the server's own limits can free it.
func (s *soak) neglect() []func(context.Context) error {
	query := func(sql string) pgproto3.FrontendMessage { return &pgproto3.Query{String: sql} }
	return []func(context.Context) error{
		s.abandonWire("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM orders; INSERT INTO accounts VALUES (-1, -1)"),
		s.abandonWire("BEGIN; DECLARE c CURSOR FOR SELECT * FROM orders; FETCH 10 FROM c"),
		s.abandonWire("", &pgproto3.Parse{Query: bigResult}, &pgproto3.Bind{}, &pgproto3.Execute{MaxRows: 10}, &pgproto3.Flush{}),
		s.abandonWire("", query(bigResult)),
		s.abandonWire("", query("COPY ("+bigResult+") TO STDOUT")),
		s.abandonWire("", query("COPY accounts FROM STDIN"), &pgproto3.CopyData{Data: []byte("-2\t-2\n")}),
		s.abandonHTTP("POST /v1/sql", len(bigResult), bigResult),
		s.abandonHTTP("POST /v1/tables/accounts/rows?format=csv", 1000, "id,balance\n-3,-3\n"),
		s.abandonHTTP("GET /v1/tables/orders/changes?from=earliest", 0, ""),
		s.abandonHTTP("GET "+watchPath("SELECT id, repeat(note, 1000) FROM orders WHERE card < 20"), 0, ""),
		s.abandonScan,
		func(context.Context) error {
			return s.server.exec(fmt.Sprintf("CALL millrace.create_snapshot('%s', '%d ms')", rand.Text(), s.lifetime.Milliseconds()))
		},
	}
}

// abandonWire runs a script, sends some messages, and reads no answer to those.
func (s *soak) abandonWire(script string, messages ...pgproto3.FrontendMessage) func(context.Context) error {
	return func(ctx context.Context) error {
		session, err := s.server.connect(ctx, "")
		if err != nil {
			return err
		}
		s.abandoned = append(s.abandoned, session.Conn())
		limit := s.lifetime.Milliseconds()
		if *noTimeouts {
			limit = 0
		}
		if _, err := session.Query(ctx, fmt.Sprintf("SET millrace.stall_timeout = %d; SET idle_in_transaction_session_timeout = %[1]d; %s", limit, script)); err != nil {
			return err
		}
		for _, message := range messages {
			session.Frontend().Send(message)
		}
		return session.Frontend().Flush()
	}
}

// abandonHTTP sends a request, whose body may fall short of its length, and reads no answer.
func (s *soak) abandonHTTP(request string, length int, body string) func(context.Context) error {
	return func(ctx context.Context) error {
		socket, err := new(net.Dialer).DialContext(ctx, "tcp", s.server.http)
		if err != nil {
			return err
		}
		s.abandoned = append(s.abandoned, socket)
		_, err = fmt.Fprintf(socket, "%s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s", request, length, body)
		return err
	}
}

func (s *soak) abandonScan(context.Context) error {
	splits, err := s.server.query(fmt.Sprintf("SELECT token FROM millrace.start_scan('orders', expiry => '%d ms')", s.lifetime.Milliseconds()))
	if err == nil {
		err = s.server.exec("SELECT * FROM millrace.chunk('" + splits[0][0] + "', 100)")
	}
	if hasCode(err, "72000") {
		return nil // a short run's scan can expire so soon
	}
	return err
}
