package s3

import (
	"bytes"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/millrace-db/millrace/internal/s3client"
	"github.com/millrace-db/millrace/internal/servicetest"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/store"
	"github.com/millrace-db/millrace/internal/store/storetest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A fake is a store on loopback that has one bucket, "data".
type fake struct {
	backend *s3mem.Backend
	silent  atomic.Bool
	astray  atomic.Bool  // a gateway answers in the store's place
	breaks  atomic.Int64 // how many responses are still to break off halfway
}

func newFake(t *testing.T) (*fake, store.Bucket) {
	f := &fake{backend: s3mem.New()}
	must(t, f.backend.CreateBucket("data"))
	handler := gofakes3.New(f.backend).Server()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if f.silent.Load() {
			<-t.Context().Done()
			return
		}
		if f.astray.Load() {
			http.NotFound(w, r)
			return
		}
		if r.Method == http.MethodGet && f.breaks.Add(-1) >= 0 {
			w = breaking{w}
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return f, open(t, servicetest.UseS3(t, "http://key:secret@"+server.Listener.Addr().String()+"/data")+"/a/b/")
}

type breaking struct{ http.ResponseWriter }

func (b breaking) Write(p []byte) (int, error) {
	_, _ = b.ResponseWriter.Write(p[:len(p)/2])
	_ = http.NewResponseController(b.ResponseWriter).Flush()
	panic(http.ErrAbortHandler)
}

func open(t *testing.T, url string) store.Bucket {
	b, err := Open(t.Context(), url)
	must(t, err)
	t.Cleanup(func() { b.Close() })
	return b
}

func put(t *testing.T, s store.Store, data []byte) error {
	w, err := s.Create(t.Context(), "a")
	must(t, err)
	_, err = w.Write(data)
	return errors.Join(err, w.Commit())
}

func TestContract(t *testing.T) {
	_, b := newFake(t)
	storetest.RunBucket(t, b)
}

func TestResumesBrokenResponses(t *testing.T) {
	f, b := newFake(t)
	s, want := b.Store("shard"), []byte(strings.Repeat("0123456", 1000))
	must(t, put(t, s, want))
	_, err := f.backend.HeadObject("data", "a/b/shard/a")
	must(t, err)
	f.breaks.Store(s3client.MaxAttempts - 1)
	if got, _, err := s.Open(t.Context(), "a"); err != nil || !bytes.Equal(got, want) {
		t.Errorf("got %d other bytes, %v", len(got), err)
	}
	f.breaks.Store(s3client.MaxAttempts)
	if _, _, err := s.Open(t.Context(), "a"); !sqlerr.Is(err, sqlerr.IOError) {
		t.Errorf("got %v, want 58030", err)
	}
}

func TestTroubleIsNotAbsence(t *testing.T) {
	f, b := newFake(t)
	s := b.Store("shard")
	wantFailures := func(phrase string) {
		t.Helper()
		_, _, openErr := s.Open(t.Context(), "a")
		_, listErr := s.List(t.Context(), "")
		for _, err := range []error{openErr, listErr, put(t, s, nil), put(t, s, make([]byte, partBytes+1))} {
			if !sqlerr.Is(err, sqlerr.IOError) || errors.Is(err, store.ErrNotFound) || !strings.Contains(err.Error(), phrase) {
				t.Errorf("got %v, want 58030 %q", err, phrase)
			}
		}
	}
	must(t, f.backend.DeleteBucket("data"))
	wantFailures("bucket")
	if _, err := Open(t.Context(), "s3://data"); err == nil {
		t.Error("a missing bucket was opened")
	}
	f.astray.Store(true)
	wantFailures("gateway")
	f.silent.Store(true)
	b.(*bucket).patience = 20 * time.Millisecond
	wantFailures("did not answer")
}
