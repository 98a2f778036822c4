package backup

import (
	"context"
	"sync"

	"github.com/millrace-db/millrace/internal/store"
)

// A tentative store can delete what was created through it, and so spares what others have put there meanwhile.
type tentative struct {
	store.Store
	mu      sync.Mutex
	created []string
}

func (t *tentative) Create(ctx context.Context, name string) (store.Writer, error) {
	t.mu.Lock()
	t.created = append(t.created, name)
	t.mu.Unlock()
	return t.Store.Create(ctx, name)
}

// undo is called once nothing is being created any more.
func (t *tentative) undo(ctx context.Context) error {
	for _, name := range t.created {
		if err := t.Delete(ctx, name); err != nil {
			return err
		}
	}
	return nil
}
