package pgwire

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/telemetry"
)

const (
	maxStartupPacket = 10_000  // as in PostgreSQL
	extensionPrefix  = "_pq_." // of start-up parameters that extend the protocol

	// The codes that stand in place of a protocol version.
	cancelRequest = 1234<<16 | 5678
	sslRequest    = 1234<<16 | 5679
	gssRequest    = 1234<<16 | 5680
)

// start reads the opening packets and opens the session. A cancel request leaves none.
func (c *conn) start() error {
	c.in.setDeadline(time.Now().Add(c.server.StartupTimeout))
	defer c.in.resume()
	err := c.open()
	if errors.Is(err, os.ErrDeadlineExceeded) && !errors.Is(err, errClientGone) {
		return sqlerr.New(sqlerr.ProtocolViolation, "no startup packet or password arrived within %v", c.server.StartupTimeout)
	}
	return err
}

func (c *conn) open() error {
	if err := c.acceptDirectTLS(); err != nil {
		return err
	}
	declined := map[uint32]bool{}
	for {
		packet, err := c.startupPacket()
		if err != nil {
			return err
		}
		switch code := binary.BigEndian.Uint32(packet); {
		case code == cancelRequest:
			var request pgproto3.CancelRequest
			if request.Decode(packet) == nil {
				c.server.cancel(&request)
			}
			return nil
		case code == sslRequest && c.server.TLS != nil && !c.usesTLS():
			if err := c.acceptTLS(); err != nil {
				return err
			}
		case (code == sslRequest || code == gssRequest) && !declined[code]:
			declined[code] = true
			c.out.buffer = append(c.out.buffer, 'N')
			c.out.flush()
		case code>>16 == 3:
			return c.openSession(code, packet)
		default:
			return sqlerr.New(sqlerr.FeatureNotSupported,
				"unsupported frontend protocol %d.%d: server supports 3.0 to 3.2", code>>16, code&0xFFFF)
		}
	}
}

func (c *conn) startupPacket() ([]byte, error) {
	var header [4]byte
	if _, err := io.ReadFull(c.in.reader, header[:]); err != nil {
		return nil, c.in.checked(err)
	}
	length := binary.BigEndian.Uint32(header[:])
	if length < 8 || length > maxStartupPacket {
		return nil, sqlerr.New(sqlerr.ProtocolViolation, "invalid length of startup packet")
	}
	c.in.unread = int(length) - len(header)
	return c.in.readBody(maxStartupPacket)
}

func (c *conn) openSession(version uint32, packet []byte) error {
	var message pgproto3.StartupMessage
	binary.BigEndian.PutUint32(packet, pgproto3.ProtocolVersion30) // Decode refuses the versions that we negotiate down
	if message.Decode(packet) != nil {
		return sqlerr.New(sqlerr.ProtocolViolation, "invalid startup packet layout")
	}
	parameters := message.Parameters
	c.negotiate(version, parameters)
	user, err := c.logIn(parameters["user"])
	if err != nil {
		return err
	}
	if database := cmp.Or(parameters["database"], user.Name); database != engine.Name {
		return sqlerr.New(sqlerr.InvalidCatalogName, "database %q does not exist", database).
			WithHint("Connect as user %s to database %s.", user.Name, engine.Name)
	}
	settings, err := parseOptions(parameters["options"])
	if err != nil {
		return err
	}
	for name, value := range parameters {
		if name != "user" && name != "database" && name != "options" && !strings.HasPrefix(name, extensionPrefix) {
			settings[strings.ToLower(name)] = value
		}
	}
	secretBytes := 32
	if version < pgproto3.ProtocolVersion32 {
		secretBytes = 4
	}
	if err := c.server.admit(c, secretBytes); err != nil {
		return err
	}
	client := engine.Client{
		User: user.ID, Notice: c.notice, CopyIn: c.copyIn, CopyOut: c.copyOut, Settings: settings, ProcessID: c.key.ProcessID,
		Door: telemetry.Wire, Terminate: c.end,
	}
	client.Address, _ = netip.ParseAddrPort(c.in.socket.RemoteAddr().String()) // not every socket has one
	c.out.send(&pgproto3.AuthenticationOk{})
	if c.session, err = c.server.db.NewSession(client); err != nil {
		return err
	}
	c.reportSettings()
	c.out.send(&c.key)
	c.ready()
	return nil
}

// negotiate answers a client that asked for a newer version, or for extensions, with what it gets instead.
func (c *conn) negotiate(version uint32, parameters map[string]string) {
	extensions := slices.DeleteFunc(slices.Sorted(maps.Keys(parameters)), func(name string) bool {
		return !strings.HasPrefix(name, extensionPrefix)
	})
	if agreed := min(version, pgproto3.ProtocolVersion32); agreed != version || len(extensions) > 0 {
		// Despite the field's name, PostgreSQL sends the whole version, and libpq expects that.
		c.out.send(&pgproto3.NegotiateProtocolVersion{NewestMinorProtocol: agreed, UnrecognizedOptions: extensions})
	}
}

// parseOptions reads the settings in the options parameter: "-c name=value" or "--name=value".
func parseOptions(options string) (map[string]string, error) {
	settings := map[string]string{}
	for words := splitOptions(options); len(words) > 0; words = words[1:] {
		word := words[0]
		if word == "-c" && len(words) > 1 {
			words = words[1:]
			word += words[0]
		}
		name, value, ok := strings.Cut(word, "=")
		if !ok || !strings.HasPrefix(name, "-c") && !strings.HasPrefix(name, "--") {
			return nil, sqlerr.New(sqlerr.SyntaxError, "invalid command-line argument for server process: %s", words[0]).
				WithHint(`Write each setting in options as "-c name=value".`)
		}
		settings[strings.ToLower(strings.ReplaceAll(name[2:], "-", "_"))] = value
	}
	return settings, nil
}

// splitOptions splits at white space. A backslash makes the next character an ordinary one.
func splitOptions(options string) (words []string) {
	var word []rune
	escaped := false
	for _, r := range options {
		switch {
		case escaped || r != '\\' && !unicode.IsSpace(r):
			word, escaped = append(word, r), false
		case r == '\\':
			escaped = true
		case len(word) > 0:
			words, word = append(words, string(word)), nil
		}
	}
	if len(word) > 0 {
		words = append(words, string(word))
	}
	return words
}
