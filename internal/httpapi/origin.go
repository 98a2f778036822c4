package httpapi

import (
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

// checkOrigin refuses what a browser sends for a page that the server did not serve. A browser is on loopback too,
// and adds by itself any password that it has once been given.
//
// Unlike http.CrossOriginProtection it covers GET, with which a page could set queries running.
func (s *server) checkOrigin(r *http.Request) error {
	// A page can point its own name at 127.0.0.1, and is then of the same origin. Only a password stops it then.
	trusts := s.db.Logins().Trusts(s.address)
	if host := (&url.URL{Host: r.Host}).Hostname(); trusts && !strings.EqualFold(host, "localhost") && !net.ParseIP(host).IsLoopback() {
		return sqlerr.New(sqlerr.InsufficientPrivilege, "the server does not answer to the name %q", host).
			WithHint("Address it as localhost or 127.0.0.1, or give the role millrace a password.")
	}
	site, origin := r.Header.Get("Sec-Fetch-Site"), r.Header.Get("Origin")
	isOwn := r.TLS == nil && strings.EqualFold(origin, "http://"+r.Host) ||
		(r.TLS != nil || !trusts) && strings.EqualFold(origin, "https://"+r.Host) // a proxy may have taken TLS off
	if site != "" && site != "same-origin" && site != "none" || origin != "" && !isOwn {
		return sqlerr.New(sqlerr.InsufficientPrivilege, "the server takes no requests from web pages of other origins").
			WithHint("Send the request from the page's own server.")
	}
	return nil
}

// isFromScript reports whether the request says that a page's script has sent it.
func (r *request) isFromScript() bool { return r.Header.Get("X-Requested-With") != "" }
