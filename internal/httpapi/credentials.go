package httpapi

import (
	"errors"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/millrace-db/millrace/internal/auth"
	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

const (
	tokenLifetime        = 24 * time.Hour
	longestTokenLifetime = 366 * 24 * time.Hour
)

var errNoCredentials = sqlerr.New(sqlerr.InvalidAuthorization, "the request has neither Basic nor Bearer credentials").
	WithHint("Give a role and its password, as curl's --user does, or a token from POST /v1/tokens.")

// authenticate finds the request's user.
func (s *server) authenticate(w *response, r *request) (err error) {
	switch r.user, err = s.userOf(r); {
	case err == nil:
		return nil
	case errors.Is(err, auth.ErrTooManyFailures):
		return retryLater(w, auth.FailureWindow, auth.ErrTooManyFailures)
	}
	if !r.isFromScript() { // or the browser would open a dialog over the page's own form
		w.Header().Add("Www-Authenticate", `Basic realm="millrace", charset="UTF-8"`)
	}
	w.Header().Add("Www-Authenticate", `Bearer realm="millrace"`)
	return withStatus(http.StatusUnauthorized, sqlerr.From(err))
}

func (s *server) userOf(r *request) (*catalog.User, error) {
	logins, header := s.db.Logins(), r.Header.Get("Authorization")
	if scheme, token, _ := strings.Cut(header, " "); strings.EqualFold(scheme, "Bearer") {
		r.token = strings.TrimSpace(token)
		return logins.Bearer(r.token)
	}
	name, password, isBasic := r.BasicAuth()
	if header == "" {
		name = engine.Name
	} else if !isBasic {
		return nil, errNoCredentials
	}
	if user, err := logins.Unasked(s.address, name); user != nil || err != nil {
		return user, err
	}
	if !isBasic {
		return nil, errNoCredentials
	}
	peer, _ := netip.ParseAddrPort(r.RemoteAddr) // all that have none count as one
	return logins.Password(peer.Addr(), name, password)
}

// createToken wants the password itself, so that a stolen token cannot outlive its expiry.
func (s *server) createToken(w *response, r *request) (err error) {
	if _, _, isBasic := r.BasicAuth(); !isBasic || r.user.Password == "" {
		return sqlerr.New(sqlerr.InsufficientPrivilege, "a token is given only for a role's password").
			WithHint("Send Basic credentials. ALTER ROLE name PASSWORD '...' sets one.")
	}
	lifetime := tokenLifetime
	if r.query.Has("lifetime") {
		if lifetime, err = time.ParseDuration(r.query.Get("lifetime")); err != nil || lifetime < time.Second || lifetime > longestTokenLifetime {
			return sqlerr.New(sqlerr.InvalidParameterValue, "lifetime must be a time from a second to a year, not %q", r.query.Get("lifetime")).
				WithHint("Write it as 90s, 15m or 720h.")
		}
	}
	token, expires := s.db.Logins().Token(r.user, lifetime)
	w.Header().Set("Cache-Control", "no-store")
	return w.json(struct {
		Token     string    `json:"token"`
		ExpiresAt time.Time `json:"expires_at"`
	}{token, expires.UTC()})
}
