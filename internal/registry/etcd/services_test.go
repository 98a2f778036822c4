//go:build services

package etcd

import (
	"crypto/rand"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/registry"
	"github.com/millrace-db/millrace/internal/registry/registrytest"
	"github.com/millrace-db/millrace/internal/servicetest"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, url string) registry.Registry {
	r, err := Open(t.Context(), url)
	must(t, err)
	t.Cleanup(func() { r.Close() })
	return r
}

func TestEtcdKeepsContract(t *testing.T) {
	t.Parallel()
	registrytest.Run(t, func(t *testing.T) registry.Registry { return open(t, servicetest.Etcd(t)+"/"+rand.Text()) })
}

// A relay stands between a client and etcd, and can be cut.
type relay struct {
	mu    sync.Mutex
	cut   bool
	conns []net.Conn
}

func (r *relay) serve(listener net.Listener, target string) {
	for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
		r.mu.Lock()
		if server, err := net.Dial("tcp", target); err == nil {
			r.conns = append(r.conns, client, server)
			if !r.cut {
				go func() { _, _ = io.Copy(client, server) }()
				go func() { _, _ = io.Copy(server, client) }()
			}
		}
		r.mu.Unlock()
	}
}

func (r *relay) setCut(cut bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cut = cut
	for _, conn := range r.conns {
		conn.Close()
	}
}

func TestEtcdOutage(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	var link relay
	go link.serve(listener, strings.TrimPrefix(servicetest.Etcd(t), "etcd://"))
	name := "/" + rand.Text()
	far, near := open(t, listener.Addr().String()+name), open(t, servicetest.Etcd(t)+name)
	_, lost, err := far.Grant(t.Context(), time.Second)
	must(t, err)
	values := make(chan string, 100)
	go far.Watch(t.Context(), func(all map[string]registry.Entry) { values <- all["a"].Value })
	<-values

	link.setCut(true)
	if _, err := far.Get(t.Context(), "a"); !sqlerr.Is(err, sqlerr.ConnectionFailure) {
		t.Errorf("Get gave %v, want 08006", err)
	}
	select {
	case <-lost:
	default:
		t.Error("the lease is believed in after it expired")
	}
	var revision int64
	for _, value := range []string{"compacted away", "last"} {
		revision, err = near.Commit(t.Context(), registry.Transaction{Put: map[string]string{"a": value}})
		must(t, err)
	}
	_, err = near.(*etcd).client.Compact(t.Context(), revision)
	must(t, err)

	link.setCut(false)
	for value := ""; value != "last"; {
		select {
		case value = <-values:
		case <-time.After(20 * time.Second):
			t.Fatal("the watcher never caught up")
		}
	}
}
