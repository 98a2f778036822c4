package etcd

import (
	"context"
	"maps"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/millrace-db/millrace/internal/registry"
)

func (e *etcd) Watch(ctx context.Context, changed func(map[string]registry.Entry)) {
	for ctx.Err() == nil {
		e.follow(ctx, changed)
		pause(ctx, retryPause)
	}
}

func (e *etcd) List(ctx context.Context) (map[string]registry.Entry, error) {
	entries, _, err := e.list(ctx)
	return entries, err
}

func (e *etcd) list(ctx context.Context) (_ map[string]registry.Entry, revision int64, _ error) {
	listed, err := ask(ctx, e, func(ctx context.Context) (*clientv3.GetResponse, error) {
		return e.client.Get(ctx, e.prefix, clientv3.WithPrefix())
	})
	if err != nil {
		return nil, 0, err
	}
	entries := map[string]registry.Entry{}
	for _, kv := range listed.Kvs {
		entries[string(kv.Key[len(e.prefix):])] = entryOf(kv)
	}
	return entries, listed.Header.Revision, nil
}

// follow lists the keys and applies their changes, until the member loses its leader or compacts its history.
func (e *etcd) follow(ctx context.Context, changed func(map[string]registry.Entry)) {
	entries, revision, err := e.list(ctx)
	if err != nil {
		return
	}
	changed(maps.Clone(entries))

	ctx, cancel := context.WithCancel(clientv3.WithRequireLeader(ctx))
	defer cancel()
	for changes := range e.client.Watch(ctx, e.prefix, clientv3.WithPrefix(), clientv3.WithRev(revision+1)) {
		if changes.Err() != nil {
			return
		}
		for _, event := range changes.Events {
			if key := string(event.Kv.Key[len(e.prefix):]); event.Type == mvccpb.DELETE {
				delete(entries, key)
			} else {
				entries[key] = entryOf(event.Kv)
			}
		}
		changed(maps.Clone(entries))
	}
}
