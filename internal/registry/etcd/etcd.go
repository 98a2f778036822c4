// Package etcd keeps a cluster's registry under one prefix of an etcd cluster.
//
// Every request needs a leader, so a member that is cut off from the others fails instead of answering from the past.
package etcd

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/millrace-db/millrace/internal/endpoint"
	"github.com/millrace-db/millrace/internal/registry"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

const (
	patience   = 4 * time.Second
	retryPause = 100 * time.Millisecond
)

var syntax = endpoint.Syntax{
	Name:        "etcd URL",
	Example:     "etcds://user:password@host:2379,host:2379/name?ca=ca.pem",
	DefaultPort: "2379",
	Parameters:  []string{"ca", "cert", "key"},
}

type etcd struct {
	client        *clientv3.Client
	hosts, prefix string
}

// Open connects to [etcd://][user:password@]host[:port][,host[:port]][/name][?ca=FILE&cert=FILE&key=FILE]. The scheme
// etcds, or any certificate, asks for TLS.
func Open(ctx context.Context, url string) (registry.Registry, error) {
	config, name, err := parse(url)
	if err != nil {
		return nil, err
	}
	config.Logger, config.DialTimeout = zap.NewNop(), patience
	config.DialKeepAliveTime, config.DialKeepAliveTimeout = 10*time.Second, patience
	// By default the pause before another attempt to connect grows to two minutes.
	config.DialOptions = []grpc.DialOption{grpc.WithConnectParams(grpc.ConnectParams{
		Backoff:           backoff.Config{BaseDelay: retryPause, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second},
		MinConnectTimeout: patience,
	})}
	e := &etcd{hosts: strings.Join(config.Endpoints, ","), prefix: "/" + name + "/"}
	if e.client, err = clientv3.New(config); err != nil {
		return nil, e.explain(ctx, err)
	}
	if _, err := e.Get(ctx, ""); err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}

func parse(url string) (config clientv3.Config, name string, err error) {
	rest, secure := strings.CutPrefix(url, "etcds://")
	if rest = strings.TrimPrefix(rest, "etcd://"); strings.Contains(rest[strings.LastIndexByte(rest, '@')+1:], "://") {
		return config, "", syntax.Malformed("it must begin with etcd:// or etcds://")
	}
	address, err := syntax.Parse(rest)
	if err != nil {
		return config, "", err
	}
	if strings.Contains(address.Path, "/") {
		return config, "", syntax.Malformed("the name must have no slash") // or one cluster would see another's keys
	}
	if secure {
		address.Given.Set("tls", "true")
	}
	config = clientv3.Config{Endpoints: address.Hosts, Username: address.User, Password: address.Password}
	config.TLS, err = syntax.TLS(address.Given, os.ReadFile)
	return config, cmp.Or(address.Path, "millrace"), err
}

func (e *etcd) Close() error {
	if err := e.client.Close(); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

// ask bounds the time of a request, and makes its error ready for the user.
func ask[T any](ctx context.Context, e *etcd, request func(context.Context) (T, error)) (T, error) {
	bounded, cancel := context.WithTimeout(clientv3.WithRequireLeader(ctx), patience)
	defer cancel()
	response, err := request(bounded)
	if err != nil {
		return response, e.explain(ctx, err)
	}
	return response, nil
}

func (e *etcd) explain(ctx context.Context, err error) error {
	failure := sqlerr.New(sqlerr.ConnectionFailure, "could not use etcd at %s: %v", e.hosts, err)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, context.DeadlineExceeded):
		return sqlerr.New(sqlerr.ConnectionFailure, "etcd at %s did not answer within %v", e.hosts, patience).
			WithHint("Check the address and the TLS parameters, and that most of etcd's members are up.")
	case errors.Is(err, rpctypes.ErrAuthFailed), errors.Is(err, rpctypes.ErrUserEmpty):
		failure.Code = sqlerr.InvalidAuthorization
	case errors.Is(err, rpctypes.ErrPermissionDenied):
		failure.Code = sqlerr.InsufficientPrivilege
		return failure.WithHint("The etcd user needs readwrite on the prefix %s.", e.prefix)
	case errors.Is(err, rpctypes.ErrNoSpace):
		failure.Code = sqlerr.DiskFull
		return failure.WithHint("Compact and defragment etcd, disarm its alarm, and set --auto-compaction-retention.")
	case errors.Is(err, rpctypes.ErrRequestTooLarge), errors.Is(err, rpctypes.ErrTooManyOps), status.Code(err) == codes.ResourceExhausted:
		failure.Code = sqlerr.ProgramLimitExceeded
	}
	return failure
}

func entryOf(kv *mvccpb.KeyValue) registry.Entry {
	return registry.Entry{Value: string(kv.Value), Created: kv.CreateRevision, Revised: kv.ModRevision, Lease: kv.Lease}
}

func (e *etcd) Get(ctx context.Context, key string) (registry.Entry, error) {
	found, err := ask(ctx, e, func(ctx context.Context) (*clientv3.GetResponse, error) { return e.client.Get(ctx, e.prefix+key) })
	if err != nil || len(found.Kvs) == 0 {
		return registry.Entry{}, err
	}
	return entryOf(found.Kvs[0]), nil
}

func (e *etcd) Commit(ctx context.Context, t registry.Transaction) (int64, error) {
	var expected []clientv3.Cmp
	for key, revision := range t.Revised {
		expected = append(expected, clientv3.Compare(clientv3.ModRevision(e.prefix+key), "=", revision))
	}
	for key, revision := range t.Created {
		expected = append(expected, clientv3.Compare(clientv3.CreateRevision(e.prefix+key), "=", revision))
	}
	var changes []clientv3.Op
	for key, value := range t.Put {
		changes = append(changes, clientv3.OpPut(e.prefix+key, value, clientv3.WithLease(clientv3.LeaseID(t.Lease))))
	}
	for _, key := range t.Delete {
		if _, put := t.Put[key]; !put { // etcd refuses two changes to one key
			changes = append(changes, clientv3.OpDelete(e.prefix+key))
		}
	}
	if len(changes) == 0 {
		changes = append(changes, clientv3.OpGet(e.prefix)) // without a read, a member compares its own, possibly stale, state
	}
	outcome, err := ask(ctx, e, func(ctx context.Context) (*clientv3.TxnResponse, error) {
		return e.client.Txn(ctx).If(expected...).Then(changes...).Commit()
	})
	if err != nil || !outcome.Succeeded {
		return 0, err
	}
	return outcome.Header.Revision, nil
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
