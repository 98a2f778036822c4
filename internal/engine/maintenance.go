package engine

import (
	"cmp"
	"context"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/cluster"
	"github.com/millrace-db/millrace/internal/plan"
)

func (x *execution) vacuum(statement *plan.Vacuum) error {
	if err := x.session.refuseInBlock("VACUUM"); err != nil {
		return err
	}
	q := vacuumRequest{Full: statement.Full}
	for _, table := range statement.Tables {
		q.Tables = append(q.Tables, table.ID)
	}
	_, err := vacuumShard.sendToAll(x.ctx, x.db, q)
	return err
}

type vacuumRequest struct {
	Tables []catalog.TableID
	Full   bool
}

var vacuumShard = newErrand("vacuum", cluster.OwnerOnly, func(ctx context.Context, _ *DB, r *replica, q vacuumRequest) (nothing, error) {
	rewrite := r.Vacuum
	if q.Full {
		rewrite = r.VacuumFull
	}
	// The checkpoint comes first, since the rows that it expires add entries.
	return nothing{}, cmp.Or(r.Checkpoint(ctx), r.foldRollups(ctx, q.Tables), r.BuildIndexes(ctx, q.Tables...), rewrite(ctx, q.Tables...))
})

func (x *execution) checkpoint() error {
	if err := x.onlySuperuser("execute CHECKPOINT"); err != nil {
		return err
	}
	return x.db.checkpoint(x.ctx)
}

func (db *DB) checkpoint(ctx context.Context) error {
	return cmp.Or(together(len(db.replicas), func(i int) error { // a control shard too
		_, err := checkpointShard.send(ctx, db, i, nothing{})
		return err
	})...)
}

var checkpointShard = newErrand("checkpoint", cluster.OwnerOnly, func(ctx context.Context, _ *DB, r *replica, _ nothing) (nothing, error) {
	return nothing{}, cmp.Or(r.foldRollups(ctx, nil), r.BuildIndexes(ctx), r.Checkpoint(ctx))
})
