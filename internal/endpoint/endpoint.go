// Package endpoint parses the URLs of services that have several hosts.
//
// Its errors never quote a URL: where one cannot be parsed, any part may belong to the password.
package endpoint

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

// A Syntax describes the URLs of one kind of service.
type Syntax struct {
	Name        string // for errors, such as "etcd URL"
	Example     string
	DefaultPort string // if empty, each host needs a port
	Parameters  []string
	TLSPrefix   string // of the parameters ca, cert and key
}

// An Address is a parsed [user:password@]host:port[,host:port][/path][?parameters].
type Address struct {
	User, Password string
	Hosts          []string // each is host:port
	Path           string   // without slashes at its ends
	Given          url.Values
}

// Malformed reports a problem with a URL.
func (s Syntax) Malformed(problem string) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "invalid %s: %s", s.Name, problem).WithHint("It looks like %s.", s.Example)
}

// Parse takes what follows the scheme and its slashes.
func (s Syntax) Parse(rest string) (a Address, err error) {
	at := strings.LastIndexByte(rest, '@')
	user, password, _ := strings.Cut(rest[:max(at, 0)], ":")
	rest, query, _ := strings.Cut(rest[at+1:], "?")
	hosts, path, _ := strings.Cut(rest, "/")
	a.Path = strings.Trim(path, "/")
	for given := range strings.SplitSeq(hosts, ",") {
		given = strings.TrimSpace(given)
		host, port, err := net.SplitHostPort(given)
		if err != nil {
			host, port, err = net.SplitHostPort(given + ":" + s.DefaultPort)
		}
		if number, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil || host == "" || number == 0 {
			return a, s.Malformed("each server must be host:port")
		}
		a.Hosts = append(a.Hosts, net.JoinHostPort(host, port))
	}
	if a.Given, err = url.ParseQuery(query); err != nil {
		return a, s.Malformed("the parameters must be name=value, joined by &, with % written as %25")
	}
	for name, values := range a.Given {
		if !slices.Contains(s.Parameters, name) {
			return a, s.Malformed("the only parameters are " + strings.Join(s.Parameters, ", "))
		}
		if len(values) > 1 || values[0] == "" {
			return a, s.Malformed(name + " needs exactly one value")
		}
	}
	var userErr, passwordErr error
	a.User, userErr = url.PathUnescape(user)
	a.Password, passwordErr = url.PathUnescape(password)
	if cmp.Or(userErr, passwordErr) != nil {
		return a, s.Malformed("a % in the user or password must be written as %25")
	}
	if at > 0 && (a.User == "" || a.Password == "") {
		return a, s.Malformed("a login is user:password@ before the servers")
	}
	return a, nil
}

// TLS returns what the parameter tls and those for certificates ask for, which is nil if there are none.
func (s Syntax) TLS(given url.Values, readFile func(string) ([]byte, error)) (*tls.Config, error) {
	ca, cert, key := s.TLSPrefix+"ca", s.TLSPrefix+"cert", s.TLSPrefix+"key"
	hasFiles := given.Has(ca) || given.Has(cert) || given.Has(key)
	enabled, err := strconv.ParseBool(cmp.Or(given.Get("tls"), strconv.FormatBool(hasFiles)))
	switch {
	case err != nil:
		return nil, s.Malformed("tls must be true or false")
	case !enabled && hasFiles:
		return nil, s.Malformed("tls=false contradicts the certificates")
	case !enabled:
		return nil, nil
	case given.Has(cert) != given.Has(key):
		return nil, s.Malformed(cert + " and " + key + " go together")
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if path := given.Get(ca); path != "" {
		authorities, err := readFile(path)
		if err != nil {
			return nil, err
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "%s: file %q holds no certificate in PEM form", ca, path)
		}
	}
	if given.Has(cert) {
		certificate, certificateErr := readFile(given.Get(cert))
		private, keyErr := readFile(given.Get(key))
		if err := cmp.Or(certificateErr, keyErr); err != nil {
			return nil, err
		}
		pair, err := tls.X509KeyPair(certificate, private)
		if err != nil {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "%s and %s: %w", cert, key, err).
				WithHint("Both must be in PEM form, and the key must not be encrypted.")
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
