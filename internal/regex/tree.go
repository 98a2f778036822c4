package regex

type op uint8

const (
	sequence op = iota // of two parts if it captures
	choice
	repeat // from zero times if it captures
	group
	literal
	class
	constraint
)

// A preference says which of its possible matches a node takes.
type preference uint8

const (
	indifferent preference = iota
	longest
	shortest
)

const (
	unbounded  = -1 // as the max of a repeat
	unreported = -1 // as the index of a group
)

// A node is a part of a pattern. The shape of the tree decides how a match is divided among groups.
type node struct {
	op       op
	subs     []*node
	char     rune // of a literal, or the letter of a constraint
	has      func(rune) bool
	min, max int
	index    int // of a group

	prefers  preference
	mixed    bool // it has parts with opposite preferences
	captures bool
	size     int // about how many instructions it compiles to, less one

	forward, backward *automaton
	fewer             *node // a repeat with one repetition less
}

// join returns a node over subs. If it has no preference of its own, it has that of the first part with one.
func join(o op, prefers preference, subs ...*node) *node {
	n := &node{op: o, prefers: prefers}
	for _, sub := range subs {
		n.add(sub)
	}
	return n
}

func (n *node) add(sub *node) {
	n.mixed = n.mixed || n.clashes(sub)
	if n.prefers == indifferent {
		n.prefers = sub.prefers
	}
	n.subs, n.captures, n.size = append(n.subs, sub), n.captures || sub.captures, n.size+sub.size+1
}

func (n *node) clashes(sub *node) bool { return sub.mixed || n.prefers|sub.prefers == longest|shortest }

// repeated returns sub{least,most}. Groups report the last repetition.
func repeated(sub *node, least, most int, prefers preference) *node {
	if most == 0 {
		return join(sequence, indifferent)
	}
	n := join(repeat, prefers, sub)
	n.min, n.max, n.size = least, most, n.size*max(least, most, 1)
	if !sub.captures || least == 0 {
		return n
	}
	n.min, n.max, n.captures = least-1, max(most-1, unbounded), false
	return join(sequence, prefers, n, sub)
}

// concatenate arranges a branch as PostgreSQL does: neighbours that neither capture nor disagree take their
// share of a match as one, and each other atom takes its own, from left to right.
func concatenate(atoms []*node) *node {
	var parts []*node
	run := join(sequence, indifferent)
	for _, atom := range atoms {
		if !atom.captures && !run.clashes(atom) {
			run.add(atom)
			continue
		}
		if len(run.subs) > 0 {
			parts, run = append(parts, run), join(sequence, indifferent)
		}
		parts = append(parts, atom)
	}
	if len(run.subs) == 0 && len(parts) > 0 {
		run, parts = parts[len(parts)-1], parts[:len(parts)-1]
	}
	for i := len(parts) - 1; i >= 0; i-- {
		run = join(sequence, indifferent, parts[i], run)
	}
	return run
}
