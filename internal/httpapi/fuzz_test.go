package httpapi

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

func FuzzRequest(f *testing.F) {
	const isJSON = "Content-Type: application/json"
	for _, seed := range [][3]string{
		{"POST /v1/sql?format=csv&timezone=UTC", isJSON, `{"sql": "SELECT $1::int, s FROM t", "params": [1]}`},
		{"POST /v1/sql?format=arrow", "Traceparent: 00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01", "TABLE t"},
		{"POST /v1/tables/t/rows?partial=true", isJSON, `{"id": 1, "s": null}`},
		{"POST /v1/tables/t/rows?on_error=ignore", "Content-Type: text/csv", "id,s\n2,b\nx,y\n"},
		{"GET /v1/tables/t/row?key=1", "Accept: text/csv;q=0.5, */*", ""},
		{"DELETE /v1/tables/t/row?key=1", "Authorization: Bearer mrb1_abc", ""},
		{"GET /v1/tables/t/changes?from=earliest&follow=false", "Origin: http://localhost", ""},
		{"GET /v1/splits?n=3&scheme=exact", "Authorization: Basic YTpi", ""},
		{"POST /v1/tables/t/scans?splits=2&column=s&filter=id>0&expiry=1h", isJSON, ""},
		{"POST /v1/watch?interval=1s", isJSON, `{"queries": [{"sql": "TABLE t"}]}`},
	} {
		f.Add(seed[0], seed[1], seed[2])
	}
	f.Fuzz(func(t *testing.T, line, header, body string) {
		head := fmt.Sprintf("%s HTTP/1.1\r\nHost: localhost\r\n%s\r\nContent-Length: %d\r\n\r\n", line, header, len(body))
		r, err := http.ReadRequest(bufio.NewReader(strings.NewReader(head + body)))
		if err != nil {
			return
		}
		db := must(engine.Open("/data", engine.Options{FS: faultfs.New(1), MemoryLimit: 32 << 20}))
		defer db.Crash()
		s := newServer(db)
		s.address = &net.TCPAddr{IP: net.IPv6loopback}
		router := s.router()
		serve := func(r *http.Request, patience time.Duration) *httptest.ResponseRecorder {
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			defer func() {
				if cause := recover(); cause != nil && cause != http.ErrAbortHandler { //nolint:errorlint // as net/http does
					panic(cause)
				}
			}()
			w := httptest.NewRecorder()
			router.ServeHTTP(w, r.WithContext(ctx))
			return w
		}
		const setup = "CREATE TABLE t (id int PRIMARY KEY, s text) WITH (changes = '1 day'); INSERT INTO t VALUES (1, 'a')"
		if w := serve(httptest.NewRequest(http.MethodPost, "http://localhost/v1/sql", strings.NewReader(setup)), time.Minute); w.Code != http.StatusOK {
			t.Fatal(w.Body)
		}
		w := serve(r, 100*time.Millisecond) // a stream has no other end
		if w != nil && (w.Code == http.StatusInternalServerError || strings.Contains(w.Body.String(), `"code":"XX000"`)) {
			t.Fatal(w.Body)
		}
		if w != nil && strings.HasPrefix(w.Header().Get("Content-Type"), "application/json") && w.Body.Len() > 0 && !json.Valid(w.Body.Bytes()) {
			t.Fatalf("the answer is not JSON: %s", w.Body)
		}
	})
}
