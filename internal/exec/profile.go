package exec

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/vector"
)

// A Profile collects what EXPLAIN ANALYZE shows. Its zero value is ready, and a nil one collects nothing.
type Profile struct {
	Untimed bool // leaves times out of Describe

	nodes sync.Map // plan.Node to *figures
}

type figures struct {
	rows  atomic.Int64
	spent atomic.Int64 // nanoseconds
	notes sync.Map     // the latest text for each format

	examined atomic.Int64 // rows that a scan looked at, whether or not it returned them

	countsBlocks      atomic.Bool
	blocks, allBlocks atomic.Int64 // of a scan: those that it had to read, and the table's
	sites, bytes      atomic.Int64 // of a Gather: those that it last asked, and what came from other nodes
}

func (p *Profile) of(node plan.Node) *figures {
	f, _ := p.nodes.LoadOrStore(node, new(figures))
	return f.(*figures)
}

// Describe returns a node's figures. Its time includes its inputs', and is summed over the workers while
// rows stream through it.
func (p *Profile) Describe(node plan.Node) string {
	found, ok := p.nodes.Load(node)
	if !ok {
		return "never executed"
	}
	f := found.(*figures)
	head := fmt.Sprintf("rows=%d", f.rows.Load())
	if !p.Untimed {
		head += fmt.Sprintf(" time=%.3f ms", float64(f.spent.Load())/1e6)
	}
	switch node.(type) {
	case *plan.Scan:
		if head += fmt.Sprintf(" examined=%d", f.examined.Load()); f.countsBlocks.Load() {
			head += fmt.Sprintf(" blocks=%d/%d", f.blocks.Load(), f.allBlocks.Load())
		}
	case *plan.Gather:
		head += fmt.Sprintf(" sites=%d bytes=%d", f.sites.Load(), f.bytes.Load())
	}
	parts := []string{head}
	for _, note := range f.notes.Range {
		parts = append(parts, note.(string))
	}
	slices.Sort(parts[1:])
	return strings.Join(parts, " ")
}

// note adds a remark about a node, while it is being built.
func (p *Profile) note(node plan.Node, format string, args ...any) {
	if p != nil {
		f := p.of(node)
		f.notes.Store(format, fmt.Sprintf(format, args...))
	}
}

// noteBlocks says how many of a table's blocks a scan has to read.
func (p *Profile) noteBlocks(node *plan.Scan, blocks, all int) {
	if p != nil {
		f := p.of(node)
		f.countsBlocks.Store(true)
		f.blocks.Store(int64(blocks))
		f.allBlocks.Store(int64(all))
	}
}

// examine counts rows that a scan has looked at.
func (p *Profile) examine(node *plan.Scan, rows int) {
	if p != nil {
		p.of(node).examined.Add(int64(rows))
	}
}

// measure builds a node so that its rows and time are counted.
func (p *Profile) measure(node plan.Node, build func(plan.Node) (stream, error)) (stream, error) {
	if p == nil {
		return build(node)
	}
	f := p.of(node)
	timed := func(sign int64, work func() error) error {
		defer func(start time.Time) { f.spent.Add(sign * int64(time.Since(start))) }(time.Now())
		return work()
	}
	var s stream
	err := timed(1, func() (err error) {
		s, err = build(node)
		return err
	})
	return s.readBy(func() (reader, error) {
		read, err := s.open()
		return func(morsel int, emit sink) error {
			return timed(1, func() error {
				return read(morsel, func(b *vector.Batch) error {
					f.rows.Add(int64(b.Count()))
					return timed(-1, func() error { return emit(b) })
				})
			})
		}, err
	}), err
}
