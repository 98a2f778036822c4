package s3

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/ingest/files"
	"github.com/millrace-db/millrace/internal/s3client"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// A fake is a store on loopback that has one bucket, "data", and wants one key.
type fake struct {
	t        *testing.T
	backend  *s3mem.Backend
	requests atomic.Int64
	breaks   atomic.Int64 // how many responses are still to break off halfway
}

func newFake(t *testing.T) *fake {
	f := &fake{t: t, backend: s3mem.New()}
	f.check(f.backend.CreateBucket("data"))
	handler := gofakes3.New(f.backend).Server()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.requests.Add(1)
		if !strings.Contains(r.Header.Get("Authorization"), "Credential=test-key/") {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		if r.Method == http.MethodGet && f.breaks.Add(-1) >= 0 {
			w = breaking{w}
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL_S3": server.URL, "AWS_REGION": "us-east-1", "AWS_ACCESS_KEY_ID": "test-key", "AWS_SECRET_ACCESS_KEY": "test-secret",
		"AWS_SESSION_TOKEN": "", "AWS_SHARED_CREDENTIALS_FILE": filepath.Join(t.TempDir(), "none"), s3client.InstanceRoleVariable: "",
	} {
		t.Setenv(name, value)
	}
	return f
}

type breaking struct{ http.ResponseWriter }

func (b breaking) Write(p []byte) (int, error) {
	_, _ = b.ResponseWriter.Write(p[:len(p)/2])
	_ = http.NewResponseController(b.ResponseWriter).Flush()
	panic(http.ErrAbortHandler)
}

func (f *fake) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fake) put(key, content string) {
	meta := map[string]string{"Last-Modified": "Mon, 01 Jan 2024 00:00:00 GMT"}
	_, err := f.backend.PutObject("data", key, meta, strings.NewReader(content), int64(len(content)), nil)
	f.check(err)
}

// columns says which objects were read, since each has a column of its own.
func (f *fake) columns(url string) (names string, _ error) {
	found, err := files.Open(f.t.Context(), []string{url}, &ingest.Options{}, ingest.Access{S3: New()})
	if err != nil {
		return "", err
	}
	defer found.Close()
	columns, err := found.Fields(f.t.Context())
	for _, c := range columns {
		names += c.Name
	}
	return names, err
}

func TestObjectsPrefixesAndGlobs(t *testing.T) {
	f := newFake(t)
	for key, content := range map[string]string{
		"in/1 +é.csv": "a\n1\n", "in/day=2/2.json": `{"b":1}`, "in/_SUCCESS": "", "in/_tmp/3.csv": "c\n1\n", "in2/[4].csv": "d\n1\n",
	} {
		f.put(key, content)
	}
	for key, want := range map[string]string{
		"": "abd", "/": "abd", "/in": "ab", "/in/": "ab", "/in/1 +é.csv": "a", "/in*/*.csv": "ad", "/**/*.json": "b", "/in2/[4].csv": "d",
	} {
		if got, err := f.columns("s3://data" + key); got != want || err != nil {
			t.Errorf("%q gave %q, %v; want %q", key, got, err, want)
		}
	}
	for _, url := range []string{"s3://data/i", "s3://data/in/*.parquet", "s3://absent/a.csv"} {
		if _, err := f.columns(url); !sqlerr.Is(err, sqlerr.UndefinedFile) {
			t.Errorf("%s gave %v", url, err)
		}
	}
	t.Setenv("AWS_ACCESS_KEY_ID", "another-key")
	if _, err := f.columns("s3://data/in/day=2/2.json"); !sqlerr.Is(err, sqlerr.InsufficientPrivilege) {
		t.Errorf("a wrong key gave %v", err)
	}
}

func TestRangedReads(t *testing.T) {
	f, want := newFake(t), make([]byte, 3<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(want)
	f.put("a", string(want))
	in, err := New().Object(t.Context(), "data", "a")
	f.check(err)
	readAll := func() ([]byte, error) {
		stream, err := in.Open(t.Context())
		f.check(err)
		defer stream.Close()
		return io.ReadAll(stream)
	}
	for _, breaks := range []int64{0, maxAttempts - 1} {
		f.requests.Store(0)
		f.breaks.Store(breaks)
		if got, err := readAll(); !bytes.Equal(got, want) || err != nil || f.requests.Load() > 6+breaks {
			t.Errorf("with %d breaks: %d bytes in %d requests, %v", breaks, len(got), f.requests.Load(), err)
		}
	}

	content, err := in.OpenAt(t.Context())
	f.check(err)
	defer content.Close()
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		offset, got := random.IntN(1<<random.IntN(22)), make([]byte, random.IntN(100_000))
		if _, err := content.ReadAt(got, int64(offset)); err != nil || !bytes.Equal(got, want[offset:][:len(got)]) {
			t.Fatalf("%d bytes at %d are wrong: %v", len(got), offset, err)
		}
	}

	f.breaks.Store(maxAttempts)
	if _, err := readAll(); !sqlerr.Is(err, sqlerr.IOError) {
		t.Errorf("endless breaks gave %v", err)
	}
	f.put("a", string(want[1:])+"x")
	if _, err := readAll(); err == nil || !strings.Contains(err.Error(), "was replaced") {
		t.Errorf("a new object gave %v", err)
	}
}
