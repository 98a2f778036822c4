package cluster

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/registry"
	"github.com/millrace-db/millrace/internal/registry/registrytest"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantRefusal(t *testing.T, err error, node string) {
	t.Helper()
	want := "node " + node + " runs another release of Millrace: it speaks protocol 99"
	if !sqlerr.Is(err, sqlerr.FeatureNotSupported) || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

// addLaterNode registers one of a later release, whose other fields this one cannot read.
func addLaterNode(t *testing.T, keys registry.Registry, name string) {
	_, err := keys.Commit(t.Context(), registry.Transaction{Put: map[string]string{nodePrefix + name: `{"serving": "all", "protocol": 99}`}})
	must(t, err)
}

func TestAClusterOfAnotherProtocolIsNotOpened(t *testing.T) {
	keys := registrytest.NewMemory()
	addLaterNode(t, keys, "b:7544")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	_, err = Open(t.Context(), Config{Services: Services{Registry: keys}, Listener: listener})
	wantRefusal(t, err, "b:7544")
}

// A grantWatcher calls granting when a node is about to announce itself.
type grantWatcher struct {
	registry.Registry
	granting func()
}

func (w grantWatcher) Grant(ctx context.Context, ttl time.Duration) (int64, <-chan struct{}, error) {
	w.granting()
	return w.Registry.Grant(ctx, ttl)
}

func TestNodesOfTwoProtocolsAreNeverBothRegistered(t *testing.T) {
	ctx, keys, tries := t.Context(), registrytest.NewMemory(), 0
	register := func(name string, meanwhile func()) error {
		n := &Node{config: Config{Services: Services{Registry: grantWatcher{keys, meanwhile}}, Name: name, Lease: time.Minute}, life: ctx}
		n.self.Protocol = protocol
		_, err := n.register(ctx)
		return err
	}
	for range 2 {
		wantRefusal(t, register("a", func() {
			tries++
			addLaterNode(t, keys, "b")
		}), "b")
	}
	if entry, _ := keys.Get(ctx, nodePrefix+"a"); entry.Revised != 0 || tries != 1 {
		t.Errorf("the node announced itself %d times, and left %+v", tries, entry)
	}
	must(t, register("b", func() {})) // in the place of the process that had its address
	must(t, register("a", func() {}))
}

func TestACallOfAnotherProtocolIsNotRead(t *testing.T) {
	for _, spoken := range []string{"99", ""} {
		call, answered := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/echo", strings.NewReader("hello")), httptest.NewRecorder()
		call.Header.Set(protocolHeader, spoken)
		answer(t.Context(), answered, call, Config{}, echo{})
		if answered.Code != http.StatusUpgradeRequired || answered.Header().Get(protocolHeader) == "" || answered.Body.Len() > 0 {
			t.Errorf("protocol %q got %d, %v, %q", spoken, answered.Code, answered.Header(), answered.Body)
		}
	}
}

func TestANodeThatRefusesTheProtocolIsNamed(t *testing.T) {
	own := newTestPeers(t)
	later := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Millrace-Protocol", "99")
		w.WriteHeader(http.StatusUpgradeRequired)
	}))
	later.EnableHTTP2, later.TLS = true, &tls.Config{Certificates: own.tls.Certificates}
	later.StartTLS()
	defer later.Close()
	name := later.Listener.Addr().String()
	_, err := (&Node{peers: own}).Call(t.Context(), name, "echo", []byte("hello"))
	wantRefusal(t, err, name)
}
