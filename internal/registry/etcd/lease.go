package etcd

import (
	"context"
	"errors"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

func (e *etcd) Grant(ctx context.Context, ttl time.Duration) (int64, <-chan struct{}, error) {
	asked := time.Now()
	granted, err := ask(ctx, e, func(ctx context.Context) (*clientv3.LeaseGrantResponse, error) {
		return e.client.Grant(ctx, int64((ttl+time.Second-1)/time.Second))
	})
	if err != nil {
		return 0, nil, err
	}
	held, lose := context.WithCancel(ctx)
	go func() {
		defer lose()
		defer context.AfterFunc(e.client.Ctx(), lose)()
		e.renew(held, granted.ID, asked, time.Duration(granted.TTL)*time.Second)
	}()
	return int64(granted.ID), held.Done(), nil
}

// renew returns once the lease may have expired. It counts from when a renewal was asked for: the library's own
// keep-alive counts from the answer, and so can believe in a lease that has ended.
func (e *etcd) renew(ctx context.Context, lease clientv3.LeaseID, renewed time.Time, ttl time.Duration) {
	for wait := ttl / 4; ; {
		pause(ctx, min(wait, time.Until(renewed.Add(ttl))))
		asked := time.Now()
		left := ttl - asked.Sub(renewed)
		if left <= 0 || ctx.Err() != nil {
			return
		}
		// Short attempts leave time to try another member.
		bounded, cancel := context.WithTimeout(clientv3.WithRequireLeader(ctx), min(left, ttl/3))
		_, err := e.client.KeepAliveOnce(bounded, lease)
		cancel()
		switch {
		case err == nil:
			renewed, wait = asked, ttl/4
		case errors.Is(err, rpctypes.ErrLeaseNotFound):
			return
		default:
			wait = retryPause
		}
	}
}

func (e *etcd) Revoke(ctx context.Context, lease int64) error {
	_, err := ask(ctx, e, func(ctx context.Context) (*clientv3.LeaseRevokeResponse, error) {
		response, err := e.client.Revoke(ctx, clientv3.LeaseID(lease))
		if errors.Is(err, rpctypes.ErrLeaseNotFound) {
			err = nil
		}
		return response, err
	})
	return err
}
