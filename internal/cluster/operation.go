package cluster

import (
	"bytes"
	"context"
	"encoding/binary"

	"github.com/millrace-db/millrace/internal/registry"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/store"
)

// Beyond this size an operation's body lies in the control shard's store, as a registry is for small values.
const inlineOperation = 64 << 10

// The byte after an operation's number says what follows.
const (
	bodyFollows = iota
	nameFollows
)

// An Operation is the last that was committed for all shards. Only one can be unfinished, so no other is kept.
type Operation struct {
	Number uint64 // 0 if there has been none
	entry  registry.Entry
}

func operationOf(entry registry.Entry) Operation {
	if len(entry.Value) <= 8 {
		return Operation{entry: entry}
	}
	return Operation{binary.BigEndian.Uint64([]byte(entry.Value[:8])), entry}
}

// Operation returns the last that the topology knows of.
func (t *Topology) Operation() Operation { return operationOf(t.entries[operationKey]) }

// LastOperation asks the registry.
func (n *Node) LastOperation(ctx context.Context) (Operation, error) {
	entry, err := n.config.Registry.Get(ctx, operationKey)
	return operationOf(entry), err
}

// Body returns what an operation was committed with.
func (n *Node) Body(ctx context.Context, o Operation) (body []byte, err error) {
	if o.entry.Value[8] == bodyFollows {
		return []byte(o.entry.Value[9:]), nil
	}
	data, release, err := n.Store(n.Control()).Open(ctx, o.entry.Value[9:])
	if err != nil {
		return nil, err
	}
	defer release()
	err = sqlerr.Guard(func() error {
		body = bytes.Clone(data)
		return nil
	})
	return body, err
}

// A Draft is an operation that can be committed right after another.
type Draft struct {
	after Operation
	value string
}

// Draft stores the body, which no other operation may have, if it is large.
func (n *Node) Draft(ctx context.Context, after Operation, body []byte) (Draft, error) {
	value := binary.BigEndian.AppendUint64(nil, after.Number+1)
	if len(body) <= inlineOperation {
		return Draft{after, string(append(append(value, bodyFollows), body...))}, nil
	}
	name := store.UniqueName(".operation")
	w, err := n.Store(n.Control()).Create(ctx, name)
	if err != nil {
		return Draft{}, err
	}
	defer w.Abort()
	_, _ = w.Write(body) // Commit reports it
	return Draft{after, string(append(value, nameFollows)) + name}, w.Commit()
}

// Commit reports false if another operation came first. After an error the draft may have been committed.
func (n *Node) Commit(ctx context.Context, d Draft) (bool, error) {
	revision, err := n.config.Registry.Commit(ctx, registry.Transaction{
		Revised: map[string]int64{operationKey: d.after.entry.Revised}, Put: map[string]string{operationKey: d.value},
	})
	if err == nil {
		return revision != 0, nil
	}
	if last, lookErr := n.LastOperation(ctx); lookErr == nil && last.Number == d.after.Number+1 {
		return last.entry.Value == d.value, nil
	}
	return false, err
}
