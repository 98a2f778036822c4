// Package httpapi is the HTTP door. It holds no state of its own, and its endpoints answer in JSON.
package httpapi

import (
	"encoding/json"
	"net/http"
)

type status struct {
	Status string `json:"status"`
	Reason string `json:"reason,omitempty"`
}

// New returns the handler of every path under /v1. Ready returns nil while the server can run queries, and
// otherwise the reason why not; it is called concurrently.
func New(ready func() error) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v1/health", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, status{Status: "ok"})
	})
	mux.HandleFunc("GET /v1/ready", func(w http.ResponseWriter, _ *http.Request) {
		if err := ready(); err != nil {
			reply(w, http.StatusServiceUnavailable, status{"unavailable", err.Error()})
			return
		}
		reply(w, http.StatusOK, status{Status: "ready"})
	})
	return mux
}

func reply(w http.ResponseWriter, code int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body) // fails only if the client has gone
}
