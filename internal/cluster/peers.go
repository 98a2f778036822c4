package cluster

import (
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/telemetry"
)

// peers makes and takes calls. Each is an HTTP/2 request, whose answer is a stream of messages.
type peers struct {
	tls      *tls.Config
	h2       *http.HTTP2Config
	client   *http.Transport
	lease    time.Duration
	suspects sync.Map // by name, when it last failed to answer
}

func newPeers(s Settings, lease time.Duration) (*peers, error) {
	config, err := s.tlsConfig()
	if err != nil {
		return nil, err
	}
	// A node that is frozen or cut off is given up on before its lease ends.
	p := &peers{tls: config, lease: lease, h2: &http.HTTP2Config{
		SendPingTimeout: lease / 10, PingTimeout: lease / 2, WriteByteTimeout: lease, MaxConcurrentStreams: 1 << 16, MaxReadFrameSize: 1 << 20,
	}}
	p.client = &http.Transport{
		TLSClientConfig: config.Clone(), Protocols: onlyHTTP2(), HTTP2: p.h2, DisableCompression: true,
		DialContext: (&net.Dialer{Timeout: lease / 2}).DialContext, TLSHandshakeTimeout: lease / 2,
	}
	return p, nil
}

func onlyHTTP2() *http.Protocols {
	var protocols http.Protocols
	protocols.SetHTTP2(true)
	return &protocols
}

func (p *peers) close() { p.client.CloseIdleConnections() }

func (p *peers) isSuspect(name string) bool {
	since, failed := p.suspects.Load(name)
	return failed && time.Since(since.(time.Time)) < p.lease
}

// serve returns once ctx has ended, and the calls with it.
func (p *peers) serve(ctx context.Context, config Config, host Host) {
	var calls sync.RWMutex
	server := &http.Server{
		TLSConfig: p.tls.Clone(), Protocols: onlyHTTP2(), HTTP2: p.h2, ReadHeaderTimeout: p.lease,
		BaseContext: func(net.Listener) context.Context { return ctx },
		ErrorLog:    slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug),
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			calls.RLock()
			defer calls.RUnlock()
			if ctx.Err() == nil {
				answer(ctx, w, r, config, host)
			}
		}),
	}
	if err := server.ServeTLS(config.Listener, "", ""); ctx.Err() == nil {
		slog.Error("other nodes can no longer connect", "cause", err)
	}
	<-ctx.Done()
	_ = server.Close() // the listener is closed already
	calls.Lock()
	defer calls.Unlock()
}

// answer sends no end if the node is leaving, so that the caller tries another.
func answer(life context.Context, w http.ResponseWriter, r *http.Request, config Config, host Host) {
	if own := strconv.Itoa(protocol); r.Header.Get(protocolHeader) != own {
		w.Header().Set(protocolHeader, own)
		w.WriteHeader(http.StatusUpgradeRequired)
		return
	}
	request, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	verb, out := strings.TrimPrefix(r.URL.Path, "/"), frameWriter{w, http.NewResponseController(w)}
	span := config.Telemetry.Follow(r.Header.Get(telemetry.Header), verb)
	err = sqlerr.Guard(func() error { return host.Serve(telemetry.WithSpan(r.Context(), span), verb, request, out.message) })
	span.Set(slog.String("millrace.node", config.Name))
	if span.End(err); life.Err() == nil {
		out.end(err)
	}
}

// Call sends a request to a node. The call lasts until the Reply is closed or ctx ends, which the other node's context shows.
func (n *Node) Call(ctx context.Context, name, verb string, request []byte) (*Reply, error) {
	reply := &Reply{ctx: ctx, from: name, peers: n.peers}
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+name+"/"+verb, bytes.NewReader(request))
	if err != nil {
		return nil, reply.broken(err)
	}
	r.Header.Set(protocolHeader, strconv.Itoa(protocol))
	if reply.span = telemetry.SpanOf(ctx).Child(verb, telemetry.Client); reply.span != nil {
		reply.span.Set(slog.String("server.address", name))
		r.Header.Set(telemetry.Header, reply.span.Traceparent())
	}
	response, err := n.peers.client.RoundTrip(r) //nolint:bodyclose // the Reply does
	if err != nil {
		err = reply.broken(err)
		reply.span.End(err)
		return nil, err
	}
	if reply.body = response.Body; response.StatusCode == http.StatusUpgradeRequired {
		reply.failure = errOtherProtocol(name, response.Header.Get(protocolHeader))
		reply.Close()
		return nil, reply.failure
	}
	n.peers.suspects.Delete(name)
	return reply, nil
}
