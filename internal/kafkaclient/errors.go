package kafkaclient

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

// A Use is what a client does, in the words of its errors.
type Use struct {
	Action   string        // goes between "could not" and "Kafka"
	Rights   string        // that it needs on the topic
	Patience time.Duration // after which it gives up
}

// Explain makes an error of the client library ready for the user.
func (c Connection) Explain(use Use, err error) *sqlerr.Error {
	failure := sqlerr.New(sqlerr.ConnectionFailure, "could not %s Kafka at %s: %v", use.Action, c.Brokers(), err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	network, _ := errors.AsType[*net.OpError](err)
	_, answered := errors.AsType[*kerr.Error](err)
	switch {
	case errors.Is(err, kerr.SaslAuthenticationFailed), errors.Is(err, kerr.UnsupportedSaslMechanism), errors.Is(err, kerr.IllegalSaslState):
		return sqlerr.New(sqlerr.InvalidAuthorization, "could not log in to Kafka at %s: %v", c.Brokers(), err).
			WithHint("Check the user, the password and the sasl parameter.")
	case errors.Is(err, kerr.TopicAuthorizationFailed), errors.Is(err, kerr.ClusterAuthorizationFailed):
		failure.Code = sqlerr.InsufficientPrivilege
		return failure.WithHint("The Kafka user needs %s on the topic.", use.Rights)
	case untrusted:
		return failure.WithHint("Name the authority that signed the broker's certificate with tls_ca.")
	case errors.Is(err, context.DeadlineExceeded):
		failure = sqlerr.New(sqlerr.ConnectionFailure, "Kafka at %s did not answer within %v", c.Brokers(), use.Patience)
		fallthrough
	case network != nil && network.Op == "dial":
		return failure.WithHint("Check the address, and that the brokers' advertised listeners can be reached from here.")
	case answered:
		return failure
	}
	return failure.WithHint("Check that the tls and sasl parameters are what this listener expects.")
}
