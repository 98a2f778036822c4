package aggregate

import "github.com/millrace-db/millrace/internal/vector"

// A composite is the state of several accumulators, side by side. What embeds it supplies Add and Result.
type composite struct {
	parts  []Accumulator
	widths []int // the number of columns in each one's state
}

// compose takes accumulators that have no groups yet.
func compose(parts ...Accumulator) composite {
	c := composite{parts: parts}
	for _, part := range parts {
		state, _ := part.State() // without groups nothing can fail
		c.widths = append(c.widths, len(state))
	}
	return c
}

func (c *composite) Grow(groups int) {
	for _, part := range c.parts {
		part.Grow(groups)
	}
}

func (c *composite) Bytes() (total int64) {
	for _, part := range c.parts {
		total += part.Bytes()
	}
	return total
}

func (c *composite) Merge(to Groups, state []*vector.Vector) error {
	for i, part := range c.parts {
		if err := part.Merge(to, state[:c.widths[i]]); err != nil {
			return err
		}
		state = state[c.widths[i]:]
	}
	return nil
}

func (c *composite) State() (all []*vector.Vector, err error) {
	for _, part := range c.parts {
		state, err := part.State()
		if err != nil {
			return nil, err
		}
		all = append(all, state...)
	}
	return all, nil
}

// results returns the Result of each part.
func (c *composite) results() ([]*vector.Vector, error) {
	all := make([]*vector.Vector, len(c.parts))
	for i, part := range c.parts {
		var err error
		if all[i], err = part.Result(); err != nil {
			return nil, err
		}
	}
	return all, nil
}
