package engine

import (
	"fmt"
	"time"

	"github.com/millrace-db/millrace/internal/exec"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/vector"
)

// explain returns the lines of EXPLAIN, and with ANALYZE runs the statement.
func (x *execution) explain(p *Prepared) ([]string, error) {
	if err := x.readFor(p); err != nil {
		return nil, err
	}
	explain := p.plan.(*plan.Explain)
	var figures func(plan.Node) string
	start := time.Now()
	if explain.Analyze {
		x.profile = &exec.Profile{Untimed: !explain.Timing}
		var err error
		if query, ok := explain.Statement.(*plan.Query); ok {
			err = x.run(query.Node, func(*vector.Batch) error { return nil })
		} else {
			var w *rowWriter
			if w, err = x.write(p); err == nil {
				w.returned.close()
			}
			explain = p.plan.(*plan.Explain) // it may have been bound again
		}
		if err != nil {
			return nil, err
		}
		figures = x.profile.Describe
	}
	took := time.Since(start)
	lines := plan.Describe(explain.Statement, figures)
	if explain.Summary {
		lines = append(lines, fmt.Sprintf("Planning Time: %.3f ms", p.took.Seconds()*1000))
		if explain.Analyze {
			lines = append(lines, fmt.Sprintf("Execution Time: %.3f ms", took.Seconds()*1000))
		}
	}
	return lines, nil
}
