package engine

import (
	"cmp"
	"context"
	"math"

	"github.com/fxamacker/cbor/v2"

	"github.com/millrace-db/millrace/internal/cluster"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/telemetry"
)

// All that the engine needs of a shard is an errand for a replica or a question for a snapshot. Their arguments and
// answers are plain data, so they are met by a call in this process or in another, and their callers need not know which.

// A verb is what one node can ask of another. It may send several messages back.
type verb func(ctx context.Context, db *DB, request []byte, send func([]byte) error) error

var verbs = map[string]verb{}

// addVerb lets other nodes ask for something by name, with an argument of type Q.
func addVerb[Q any](name string, serve func(ctx context.Context, db *DB, q Q, send func([]byte) error) error) {
	verbs[name] = func(ctx context.Context, db *DB, request []byte, send func([]byte) error) error {
		var q Q
		if err := fromWire.Unmarshal(request, &q); err != nil {
			return err
		}
		return serve(ctx, db, q, send)
	}
}

// nothing is the argument or answer of those that have none.
type nothing struct{}

var fromWire, _ = cbor.DecOptions{MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32, UTF8: cbor.UTF8DecodeInvalid}.DecMode()

// A call is a verb with one answer.
type call[Q, A any] struct {
	name   string
	answer func(context.Context, *DB, Q) (A, error)
}

func newCall[Q, A any](name string, answer func(context.Context, *DB, Q) (A, error)) call[Q, A] {
	addVerb(name, func(ctx context.Context, db *DB, q Q, send func([]byte) error) error {
		a, err := answer(ctx, db, q)
		if err != nil {
			return err
		}
		return sendValue(send, a)
	})
	return call[Q, A]{name, answer}
}

func sendValue(send func([]byte) error, value any) error {
	message, err := cbor.Marshal(value)
	if err != nil {
		return err
	}
	return send(message)
}

// on has a node of the cluster answer, which may be this one.
func (c call[Q, A]) on(ctx context.Context, db *DB, node string, q Q) (a A, _ error) {
	if node == db.cluster.Name() {
		return c.answer(ctx, db, q)
	}
	reply, err := db.cluster.call(ctx, node, c.name, q)
	if err != nil {
		return a, err
	}
	defer reply.Close()
	err = reply.Each(func(message []byte) error { return fromWire.Unmarshal(message, &a) })
	return a, err
}

// An errand is work for one replica of a shard. If a node fails it is done again, so that must be harmless.
type errand[Q, A any] struct {
	by   cluster.Preference
	run  func(context.Context, *DB, *replica, Q) (A, error)
	call call[addressed[Q], A]
}

type addressed[Q any] struct {
	Shard int
	Arg   Q
}

// newErrand lets one that only the owner may run see every write that has been acknowledged.
func newErrand[Q, A any](name string, by cluster.Preference, run func(context.Context, *DB, *replica, Q) (A, error)) errand[Q, A] {
	return errand[Q, A]{by, run, newCall(name, func(ctx context.Context, db *DB, q addressed[Q]) (a A, _ error) {
		err := db.cluster.withReplica(q.Shard, func(r *replica) (err error) {
			if by == cluster.OwnerOnly {
				err = db.cluster.catchUpOwner(ctx, q.Shard, r)
			}
			if err == nil {
				a, err = run(ctx, db, r, q.Arg)
			}
			return err
		})
		return a, err
	})}
}

func (e errand[Q, A]) send(ctx context.Context, db *DB, shard int, q Q) (a A, _ error) {
	if db.cluster == nil {
		return e.run(ctx, db, db.replicas[shard].Load(), q)
	}
	err := db.cluster.Try(ctx, shard, e.by, func(node string) (err error) {
		a, err = e.call.on(ctx, db, node, addressed[Q]{shard, q})
		return err
	})
	return a, err
}

// sendToAll returns the answers by shard.
func (e errand[Q, A]) sendToAll(ctx context.Context, db *DB, q Q) ([]A, error) {
	answers := make([]A, len(db.ports))
	return answers, db.eachShard(func(i int) (err error) {
		answers[i], err = e.send(ctx, db, i, q)
		return err
	})
}

// A question is put to a view's snapshots.
type question[Q, A any] struct {
	answer func(*shard.Snapshot, Q) (A, error)
	call   call[heldQuestions[Q], []A]
}

type heldQuestions[Q any] struct {
	Held heldShards
	Args []Q // one for each of those shards
}

func newQuestion[Q, A any](name string, answer func(*shard.Snapshot, Q) (A, error)) question[Q, A] {
	return question[Q, A]{answer, newCall(name, func(ctx context.Context, db *DB, q heldQuestions[Q]) ([]A, error) {
		answers := make([]A, len(q.Args))
		return answers, db.cluster.withHeld(ctx, q.Held, func(v *view) (err error) {
			for i := 0; i < len(answers) && err == nil; i++ {
				answers[i], err = answer(v.shards[i], q.Args[i])
			}
			return err
		})
	})}
}

// ask returns the answers of some shards, in their order.
func (q question[Q, A]) ask(ctx context.Context, v *view, shards []int, arg func(shard int) Q) ([]A, error) {
	answers := make([]A, len(shards))
	if v.spread == nil {
		for n, i := range shards {
			var err error
			if answers[n], err = q.answer(v.shards[i], arg(i)); err != nil {
				return nil, err
			}
		}
		return answers, nil
	}
	places := map[int]int{}
	for n, i := range shards {
		places[i] = n
	}
	return answers, v.spread.persist(ctx, func() error {
		sites, err := v.sites(ctx, shards)
		if err != nil {
			return err
		}
		return cmp.Or(together(len(sites), func(n int) error {
			s := sites[n]
			request := heldQuestions[Q]{Held: s.heldShards}
			for _, i := range s.Shards {
				request.Args = append(request.Args, arg(i))
			}
			some, err := q.call.on(ctx, v.spread.db, s.node, request)
			for at := 0; at < len(some) && err == nil; at++ {
				answers[places[s.Shards[at]]] = some[at]
			}
			return err
		})...)
	})
}

// askAll puts the same question to every shard.
func (q question[Q, A]) askAll(ctx context.Context, v *view, arg Q) ([]A, error) {
	return q.ask(ctx, v, numbersBelow(v.count()), func(int) Q { return arg })
}

func numbersBelow(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

// Serve implements cluster.Host.
func (c *clustered) Serve(ctx context.Context, name string, request []byte, send func([]byte) error) error {
	serve := verbs[name]
	if serve == nil {
		return sqlerr.Unsupported("the call %q from another node", name).WithHint("Run the same version of Millrace on every node.")
	}
	return c.db.explain(sqlerr.Guard(func() error { return serve(ctx, c.db, request, send) }))
}

func (c *clustered) call(ctx context.Context, node, name string, arg any) (*cluster.Reply, error) {
	request, err := cbor.Marshal(arg)
	if err != nil {
		return nil, err
	}
	return c.Call(ctx, node, name, request)
}

// open makes a call whose verb ends in keepOpen, and so keeps something until end is called or this node fails. It heeds
// ctx only until the answer has come.
func (c *clustered) open(ctx context.Context, node, name string, arg, answer any) (end func(), _ error) {
	lasting, cancel := context.WithCancel(telemetry.Carry(c.db.life, ctx))
	defer context.AfterFunc(ctx, cancel)()
	reply, err := c.call(lasting, node, name, arg)
	if err != nil {
		cancel()
		return nil, err
	}
	end = func() {
		cancel()
		reply.Close()
	}
	message, err := reply.Next()
	if err == nil {
		err = fromWire.Unmarshal(message, answer)
	}
	if err != nil {
		end()
	}
	return end, err
}

func keepOpen(ctx context.Context, send func([]byte) error, answer any) error {
	if err := cmp.Or(sendValue(send, answer), send(nil)); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}
