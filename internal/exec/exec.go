// Package exec runs a plan: vectorized, and on all cores.
//
// Each node becomes a stream, which is rows cut into numbered morsels that can be read in any order by any
// worker. Scans, filters, projections and joins' left sides are read lazily, one batch pushed through all of them at a time.
// Grouping, sorting and joins' right sides consume their whole input as they are built, and spill it to disk
// if it does not fit in memory.
package exec

import (
	"context"
	"runtime"

	"github.com/millrace-db/millrace/internal/cores"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/memory"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/spill"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

// Config is what a plan needs to run.
type Config struct {
	Source    plan.Source
	Files     FileReader
	System    SystemCaller
	Env       *expr.Env
	Memory    *memory.Pool  // nil for no limit
	Tally     *memory.Tally // optional
	SpillDir  string        // the default is the system's temporary directory
	Workers   int           // the default is one per core
	BatchRows int           // cuts batches smaller than they would be, for tests
	Profile   *Profile      // optional

	Sites          Sites // for a plan with a Gather
	BroadcastBytes int64 // the most that a join's side may take to be sent to each site, for tests
}

// Run passes the plan's rows to emit: in order, on the calling goroutine, in borrowed batches that are not
// empty. An error from emit stops the run. When Run returns, nothing reads the Source any more.
func Run(ctx context.Context, node plan.Node, cfg Config, emit func(*vector.Batch) error) error {
	return start(ctx, node, cfg, func(r *run) error {
		return r.emitAll(node, func(b *vector.Batch) error {
			if looksLong(b.Cols, b.Len) {
				return eachPiece(b, pieceBytes, emit)
			}
			return emit(b)
		})
	})
}

// start does some work with a new run of a plan.
func start(ctx context.Context, node plan.Node, cfg Config, work func(*run) error) (err error) {
	if cfg.Workers == 0 {
		cfg.Workers = runtime.GOMAXPROCS(0)
	}
	var env expr.Env
	if cfg.Env != nil {
		env = *cfg.Env
	}
	if env.PieceRows, err = expr.PieceRowsFor(operations(node)); err != nil {
		return err
	}
	env.Board, cfg.Env = new(expr.Board), &env
	r := &run{ctx: ctx, Config: cfg, job: cores.NewJob(), account: cfg.Memory.OpenFor(cfg.Tally), disk: spill.New(cfg.SpillDir)}
	env.Func.Scratch = r.account.Scratch()
	defer r.account.Close()
	defer r.disk.Close()
	defer func() { r.account.NoteSpill(r.disk.Size()) }()
	return sqlerr.Guard(func() error { return work(r) })
}

// operations counts the parts of a plan's expressions that keep scratch memory for a batch.
func operations(node plan.Node) (count int) {
	if _, rowByRow := node.(*plan.Values); rowByRow {
		return 0
	}
	for _, e := range node.Exprs() {
		(*e).Visit(func(part *expr.Expr) { count += min(len(part.Args), 1) })
	}
	for _, input := range node.Inputs() {
		count += operations(*input)
	}
	return count
}

// openAccount gives r, a copy for work that is repeated, memory of its own to return each time.
func (r *run) openAccount() {
	r.account, r.Env = r.Memory.OpenFor(r.Tally), new(*r.Env)
	r.Env.Func.Scratch = r.account.Scratch()
}

// A run is one execution of a plan. A node that adds to it gives its inputs a copy.
type run struct {
	Config
	ctx     context.Context
	job     *cores.Job // nil within another worker's turn
	account *memory.Account
	disk    *spill.File

	shared      map[plan.SharedID]func() (stream, error)
	joinFilters map[*plan.Scan][]*joinFilter
	inRange     bool // of a group key: see aggregateInRanges
	limited     limitedScan
	cutoff      *cutoff    // of the nearest top-N above
	marking     *plan.Scan // whose batches may be Marked

	gathering  gathering    // of the nearest Gather above, on the asking node
	broadcasts []*broadcast // of that Gather, at its sites too
}

func (r *run) emitAll(node plan.Node, emit sink) error {
	if err := r.ctx.Err(); err != nil {
		return err
	}
	s, err := r.build(node)
	if err != nil {
		return err
	}
	return r.inOrder(s, emit)
}

func (r *run) build(node plan.Node) (stream, error) {
	if r.gathering.shipped[node] {
		return r.ship(node)
	}
	s, err := r.Profile.measure(node, r.buildNode)
	if err == nil && r.BatchRows > 0 {
		s = through(s, func() (operator, error) { return chopper(r.BatchRows), nil })
	}
	return s, err
}

func (r *run) buildNode(node plan.Node) (stream, error) {
	switch n := node.(type) {
	case *plan.Scan:
		return r.scan(n)
	case *plan.ReadFiles:
		return r.readFiles(n), nil
	case *plan.SystemCall:
		return r.systemCall(n)
	case *plan.Values:
		return r.values(n)
	case *plan.Series:
		return r.series(n)
	case *plan.Expand:
		return r.expand(n)
	case *plan.Filter:
		return r.filter(n)
	case *plan.Project:
		return r.project(n)
	case *plan.Aggregate:
		return r.aggregate(n)
	case *plan.Sort:
		return r.sort(n, keepAll)
	case *plan.Window:
		return r.window(n)
	case *plan.Limit:
		return r.limit(n)
	case *plan.Join:
		return r.join(n)
	case *plan.Union:
		return r.union(n)
	case *plan.With:
		return r.with(n)
	case *plan.Shared:
		return r.shared[n.ID]()
	case *plan.Recursive:
		return r.recursive(n), nil
	case *plan.Gather:
		return r.gather(n)
	case *plan.Broadcast:
		return r.broadcasts[n.Number].stream(), nil
	}
	return stream{}, sqlerr.New(sqlerr.InternalError, "cannot run a %T", node)
}
