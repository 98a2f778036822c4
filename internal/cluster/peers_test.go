package cluster

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/registry"
	"github.com/millrace-db/millrace/internal/registry/registrytest"
	"github.com/millrace-db/millrace/internal/store"
)

type echo struct{ Host }

func (echo) Serve(_ context.Context, _ string, request []byte, send func([]byte) error) error {
	return send(request)
}

func newTestPeers(t *testing.T) *peers {
	certificate, key, err := newCertificate()
	if err != nil {
		t.Fatal(err)
	}
	p, err := newPeers(Settings{Certificate: certificate, Key: key}, time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.close)
	return p
}

func TestOnlyNodesOfTheSameClusterAreAnswered(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	own := newTestPeers(t)
	go own.serve(t.Context(), Config{Listener: listener}, echo{})
	ask := func(caller *peers) (answer string, _ error) {
		reply, err := (&Node{peers: caller}).Call(t.Context(), listener.Addr().String(), "echo", []byte("hello"))
		if err != nil {
			return "", err
		}
		defer reply.Close()
		err = reply.Each(func(message []byte) error {
			answer = string(message)
			return nil
		})
		return answer, err
	}
	if answer, err := ask(own); answer != "hello" || err != nil {
		t.Errorf("a node got %q, %v", answer, err)
	}
	for name, change := range map[string]func(*tls.Config){
		"a node of another cluster":  func(*tls.Config) {},
		"one that trusts the server": func(c *tls.Config) { c.RootCAs = own.tls.RootCAs },
		"one without a certificate":  func(c *tls.Config) { c.RootCAs, c.Certificates = own.tls.RootCAs, nil },
	} {
		stranger := newTestPeers(t)
		change(stranger.client.TLSClientConfig)
		if answer, err := ask(stranger); !errors.Is(err, ErrUnreachable) {
			t.Errorf("%s got %q, %v", name, answer, err)
		}
	}
}

func TestAFormerOwnerCannotMoveTheHead(t *testing.T) {
	keys, ctx := registrytest.NewMemory(), t.Context()
	own := func() store.Head {
		_, _ = keys.Commit(ctx, registry.Transaction{Delete: []string{ownerKey(0)}})
		epoch, err := keys.Commit(ctx, registry.Transaction{Put: map[string]string{ownerKey(0): "node"}})
		if err != nil {
			t.Fatal(err)
		}
		return head{keys, 0, epoch}
	}
	former := own()
	if err := former.Swap(ctx, "", "a"); err != nil {
		t.Fatal(err)
	}
	present := own()
	for name, err := range map[string]error{
		"the former owner": former.Swap(ctx, "a", "b"), "a follower": head{keys, 0, 0}.Swap(ctx, "a", "b"), "another value": present.Swap(ctx, "", "b"),
	} {
		if !errors.Is(err, store.ErrConflict) {
			t.Errorf("%s: %v", name, err)
		}
	}
	if err := present.Swap(ctx, "a", "c"); err != nil {
		t.Error(err)
	}
}
