package table

import (
	"context"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/vector"
)

// Lend is Read without the copy that a remote segment otherwise needs, and with a fetch that ctx can end. If giveBack is
// not nil, the segment stays cached and dst valid until it is called, with whether reading dst may have met damage.
func (p *Part) Lend(ctx context.Context, column catalog.ColumnID, block int, dst *vector.Vector) (giveBack func(damaged bool), _ error) {
	if _, _, stamped := p.stampValue(column); !p.isRemote() || stamped || p.derives(column) {
		return nil, p.Read(column, block, dst)
	}
	a := access{ctx, p.patience}
	if _, err := p.file.remote.loadOutline(a); err != nil {
		return nil, err
	}
	present, absent, err := p.outdated(column)
	if err != nil || absent {
		return nil, p.Read(column, block, dst)
	}
	held, err := p.file.remote.hold(a, func(held *resident) error {
		err := held.segment.Lend(column, block, dst)
		if err == nil {
			p.adapt(column, present, dst)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return held.giveBack, nil
}

func (p *Part) isRemote() bool { return p.file != nil && p.file.remote != nil }

// AtHand reports whether the part can be read without a fetch, at this moment.
func (p *Part) AtHand() bool { return !p.isRemote() || p.file.remote.store.Has(p.file.Name) }
