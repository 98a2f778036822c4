package httpapi

import (
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"testing"
	"time"
)

func TestConnectionsPastTheLimitAreClosed(t *testing.T) {
	c := start(t, func(s *server) { s.connections = 1 })
	watch := c.open(watchPath("SELECT 1"))
	watch.event("result")
	second := must(net.Dial("tcp", c.address))
	defer second.Close()
	_, _ = io.WriteString(second, "GET /v1/health HTTP/1.0\r\nHost: localhost\r\n\r\n") // it may be closed already
	if answer, _ := io.ReadAll(second); len(answer) > 0 {
		t.Errorf("a second connection was answered: %s", answer)
	}
}

func TestSilentConnectionsGiveWay(t *testing.T) {
	c := start(t, func(s *server) { s.connections = 1 })
	silent := must(net.Dial("tcp", c.address))
	defer silent.Close()
	c.do(http.MethodGet, "/v1/health", "").has(http.StatusOK)
	if _, err := silent.Read(make([]byte, 1)); err == nil {
		t.Error("the silent connection is still open")
	}
}

func TestCredentialsAreAsDescribed(t *testing.T) {
	c := start(t)
	c.do(http.MethodPost, "/v1/tokens", "").has(http.StatusForbidden, "only for a role's password")
	if err := c.db.SetPassword(t.Context(), "p"); err != nil {
		t.Fatal(err)
	}
	const basic = "Authorization: Basic bWlsbHJhY2U6cA==" // millrace:p
	c.do(http.MethodPost, "/v1/sql", "SELECT 1").has(http.StatusUnauthorized, "28000")
	c.do(http.MethodPost, "/v1/tokens?lifetime=1h", "", basic).has(http.StatusOK, "mrb1_")
	c.do(http.MethodPost, "/v1/tokens?lifetime=9000h", "", basic).has(http.StatusBadRequest, "lifetime")
}

func TestAHeaderThatNeverEndsIsGivenUp(t *testing.T) {
	c := start(t, func(s *server) { s.header = time.Millisecond })
	socket := must(net.Dial("tcp", c.address))
	defer socket.Close()
	_, _ = io.WriteString(socket, "GET /v1/health HTTP/1.1\r\nHost: localhost\r\n") // it may be closed already
	_ = socket.SetReadDeadline(time.Now().Add(time.Minute))
	if answer, err := io.ReadAll(socket); len(answer) > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("the connection gave %q, %v", answer, err)
	}
}
