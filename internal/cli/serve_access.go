package cli

import (
	"crypto/tls"
	"log/slog"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

// guardFlags say how a server keeps strangers out.
type guardFlags struct{ passwordFile, certificate, key string }

func (f *guardFlags) addFlags(command *cobra.Command) {
	command.Flags().StringVar(&f.passwordFile, "password-file", os.Getenv("MILLRACE_PASSWORD_FILE"),
		"give the role millrace the password in this `FILE` (MILLRACE_PASSWORD_FILE), or else the one in MILLRACE_PASSWORD")
	textFlag(command, &f.certificate, "tls-cert", "", "require TLS on both ports, with the certificate chain in this PEM `FILE`")
	textFlag(command, &f.key, "tls-key", "", "read its private key from this PEM `FILE`")
}

// password returns "" if none is given. It has no flag of its own, which the machine's other users could read.
func (f guardFlags) password() (string, error) {
	if f.passwordFile == "" {
		return os.Getenv("MILLRACE_PASSWORD"), nil
	}
	text, err := os.ReadFile(f.passwordFile)
	if err != nil {
		return "", sqlerr.New(sqlerr.InvalidParameterValue, "--password-file: %w", err)
	}
	password := strings.TrimRight(string(text), "\r\n")
	if password == "" || strings.Contains(password, "\n") {
		return "", sqlerr.New(sqlerr.InvalidParameterValue, "--password-file: %s must hold one line that is not empty", f.passwordFile)
	}
	return password, nil
}

// tls returns nil if there is no certificate.
func (f guardFlags) tls() (*tls.Config, error) {
	switch {
	case f.certificate == "" && f.key == "":
		return nil, nil
	case f.certificate == "" || f.key == "":
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "--tls-cert and --tls-key go together")
	}
	pair := &keyPair{certificateFile: f.certificate, keyFile: f.key}
	if err := pair.refresh(); err != nil {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "--tls-cert and --tls-key: %w", err)
	}
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: pair.current}, nil
}

// A keyPair follows its files, so that a renewed certificate needs no restart.
type keyPair struct {
	certificateFile, keyFile string

	mu       sync.Mutex
	modified [2]time.Time
	loaded   *tls.Certificate
}

func (p *keyPair) current(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.refresh(); err != nil { // perhaps only one of the files has been replaced so far
		slog.Warn("keeping the earlier certificate", "cause", err)
	}
	return p.loaded, nil
}

// refresh tries each state of the files once.
func (p *keyPair) refresh() error {
	var modified [2]time.Time
	for i, name := range []string{p.certificateFile, p.keyFile} {
		if info, err := os.Stat(name); err == nil {
			modified[i] = info.ModTime()
		}
	}
	if p.loaded != nil && modified == p.modified {
		return nil
	}
	p.modified = modified
	loaded, err := tls.LoadX509KeyPair(p.certificateFile, p.keyFile)
	if err == nil {
		p.loaded = &loaded
	}
	return err
}

// unlessLoopback returns the error for a database without a password, or nil if no other machine can reach the address.
func unlessLoopback(flag, address string, resolved *net.TCPAddr) error {
	if resolved.IP.IsLoopback() {
		return nil
	}
	return sqlerr.New(sqlerr.InvalidAuthorization, "%s %s is not a loopback address, and the database has no password", flag, address).
		WithDetail("Anyone who reached the server would have the database.").
		WithHint("Set one with MILLRACE_PASSWORD or --password-file, or with millrace sql -c \"ALTER ROLE millrace PASSWORD '...'\".")
}
