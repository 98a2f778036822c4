package pgwire

import (
	"strings"
	"testing"
)

func TestSocketsThatNeverLogInGiveWay(t *testing.T) {
	s := startServer(t, Options{MaxSessions: 1})
	session := s.connect()
	first, last := s.dial(), session
	for range spareSockets {
		last = s.dial()
	}
	first.expect("closed")
	session.expect("CREATE TABLE; ready I", query("CREATE TABLE t (id int)"))
	last.expect("FATAL 53300; closed", startup(v30))
}

func TestMessagesBeforeLoginAreShort(t *testing.T) {
	s := startServer(t, Options{})
	s.connect().expect("ALTER ROLE; ready I", query("ALTER ROLE millrace PASSWORD 'p'"))
	s.dial().expect("FATAL 08P01; closed", raw("\x00\x00\x27\x11")) // of 10,001 bytes, and refused before they arrive

	c := s.dial()
	c.send(startup(v30, "application_name", strings.Repeat("a", maxStartupPacket-100)))
	c.send(raw("p\x00\x00\x27\x15"))
	c.expect("AuthenticationSASL; FATAL 08P01; closed")
}
