package httpapi

import (
	"errors"
	"net/http/httptest"
	"testing"
)

func TestEndpoints(t *testing.T) {
	stopping := errors.New("shutting down")
	for _, c := range []struct {
		method, path string
		ready        error
		code         int
		json         string
	}{
		{"GET", "/v1/health", stopping, 200, `{"status":"ok"}`},
		{"GET", "/v1/ready", nil, 200, `{"status":"ready"}`},
		{"GET", "/v1/ready", stopping, 503, `{"status":"unavailable","reason":"shutting down"}`},
		{"POST", "/v1/ready", nil, 405, ""},
		{"GET", "/v1/other", nil, 404, ""},
	} {
		w := httptest.NewRecorder()
		New(func() error { return c.ready }).ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), c.method, c.path, nil))
		isJSON := w.Header().Get("Content-Type") == "application/json"
		if w.Code != c.code || c.json != "" && (!isJSON || w.Body.String() != c.json+"\n") {
			t.Errorf("%s %s gave %d %s, want %d %s", c.method, c.path, w.Code, w.Body, c.code, c.json)
		}
	}
}
