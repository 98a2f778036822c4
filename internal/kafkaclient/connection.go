// Package kafkaclient is what readers of users' topics and a cluster's log share: how to reach the brokers, and what
// to say when that fails.
package kafkaclient

import (
	"crypto/tls"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/millrace-db/millrace/internal/endpoint"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// Syntax is that of a connection string.
var Syntax = endpoint.Syntax{
	Name:       "connection string",
	Example:    "kafka://user:password@host:9092,host:9092?tls=true&sasl=scram-sha-512",
	Parameters: []string{"sasl", "tls", "tls_ca", "tls_cert", "tls_key"},
	TLSPrefix:  "tls_",
}

// A Connection is a parsed kafka://[user:password@]host:port[,host:port][/topic][?parameters].
type Connection struct {
	Topic string

	brokers []string
	sasl    sasl.Mechanism // or nil
	tls     *tls.Config    // or nil
}

// Parse reads certificates with readFile.
func Parse(url string, readFile func(string) ([]byte, error)) (c Connection, err error) {
	rest, ok := strings.CutPrefix(url, "kafka://")
	if !ok {
		return c, Syntax.Malformed("it must begin with kafka://")
	}
	address, err := Syntax.Parse(rest)
	if err != nil {
		return c, err
	}
	c.Topic, c.brokers = address.Path, address.Hosts
	if c.sasl, err = parseSASL(address.User, address.Password, address.Given.Get("sasl")); err != nil {
		return c, err
	}
	c.tls, err = Syntax.TLS(address.Given, readFile)
	return c, err
}

func parseSASL(user, password, mechanism string) (sasl.Mechanism, error) {
	if user == "" && mechanism == "" {
		return nil, nil
	}
	if user == "" {
		return nil, Syntax.Malformed("SASL needs user:password@ before the brokers")
	}
	switch strings.ToLower(mechanism) {
	case "plain":
		return plain.Auth{User: user, Pass: password}.AsMechanism(), nil
	case "scram-sha-256":
		return scram.Auth{User: user, Pass: password}.AsSha256Mechanism(), nil
	case "scram-sha-512":
		return scram.Auth{User: user, Pass: password}.AsSha512Mechanism(), nil
	case "gssapi", "oauthbearer", "aws_msk_iam":
		return nil, sqlerr.Unsupported("SASL mechanism %s", strings.ToUpper(mechanism))
	}
	return nil, Syntax.Malformed("a user needs sasl=plain, sasl=scram-sha-256 or sasl=scram-sha-512")
}

// Brokers names the brokers, for messages.
func (c Connection) Brokers() string { return strings.Join(c.brokers, ",") }

// NewClient returns a client that connects at its first request.
func (c Connection) NewClient(more ...kgo.Opt) (*kgo.Client, error) {
	options := []kgo.Opt{kgo.SeedBrokers(c.brokers...), kgo.ClientID("millrace"), kgo.DisableClientMetrics()}
	if c.sasl != nil {
		options = append(options, kgo.SASL(c.sasl))
	}
	if c.tls != nil {
		options = append(options, kgo.DialTLSConfig(c.tls))
	}
	return kgo.NewClient(append(options, more...)...)
}
