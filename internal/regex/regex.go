// Package regex matches PostgreSQL's regular expressions, apart from back-references and look-around.
//
// It finds the match and the groups that PostgreSQL finds, which are often not those of Go's regexp: the whole
// match is the longest, or the shortest if the first quantifier is lazy, and is then divided among the parts by
// the same rule. Automata are built as the text needs them, so nothing backtracks and memory is bounded.
//
// Text is valid UTF-8 without NUL. A Regexp is used by one goroutine.
package regex

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// A Span is the bytes [Start, End) of a text. Start is -1 for a group that took no part in a match.
type Span struct{ Start, End int }

// A Regexp is a compiled pattern, and the state of a search with it.
type Regexp struct {
	root     *node
	groups   []Span // the whole match first
	anchored bool   // a match can only start at the start of the text
	required string // a text that every match contains

	anywhere, starts *automaton // these find where any match ends, and where each starts
	automata         []*automaton
	cached           int // bytes in the states of all automata
	kept             int // instructions in those that nodes keep

	pace       func(work int) error
	unreported int   // work that pace has yet to hear of
	err        error // why the search stopped

	text      string
	from      int       // where the next match may start
	canStart  positions // in text
	canFollow positions // for divide
}

// Compile reads a pattern. A search gives pace a measure of its work as it goes, and stops if that fails.
func Compile(pattern string, options Options, pace func(work int) error) (*Regexp, error) {
	root, groups, err := parse(pattern, options)
	if err != nil {
		return nil, err
	}
	re := &Regexp{root: root, groups: make([]Span, groups+1), required: root.requiredText(), pace: pace}
	skip := &node{op: repeat, subs: []*node{{op: class, has: func(rune) bool { return true }}}, max: unbounded}
	if re.anchored = root.isAnchored(); re.anchored {
		re.anywhere = re.newAutomaton(forward, root)
	} else {
		re.anywhere, re.starts = re.newAutomaton(forward, skip, root), re.newAutomaton(backward, root, skip)
	}
	return re, nil
}

// Groups returns the number of capturing groups.
func (re *Regexp) Groups() int { return len(re.groups) - 1 }

// Required returns a text that every match contains.
func (re *Regexp) Required() string { return re.required }

// Matches reports whether any part of text matches.
func (re *Regexp) Matches(text string) (found bool, err error) {
	if !strings.Contains(text, re.required) {
		return false, re.pace(len(text))
	}
	re.text, re.err = text, nil
	re.scan(re.anywhere, 0, len(text), func(int) bool {
		found = true
		return false
	})
	return found, re.err
}

// Search begins to look for matches that start at or after a byte of text. Next returns them.
func (re *Regexp) Search(text string, from int) {
	re.text, re.from, re.err = text, from, nil
	re.canStart.reset(from, len(text))
	if re.anchored {
		re.canStart.add(from) // for Next to try
	} else if strings.Contains(text[from:], re.required) {
		re.scan(re.starts, len(text), from, re.canStart.add)
	}
}

// Next returns the next match that does not overlap the last. If there is none, see Err.
func (re *Regexp) Next() (match Span, found bool) {
	if match.Start = re.canStart.next(re.from); match.Start < 0 || re.err != nil {
		return match, false
	}
	match.End, _ = re.preferredEnd(re.root, Span{match.Start, len(re.text)})
	re.groups[0], re.from = match, max(match.End, match.Start+1)
	return match, match.End >= 0 && re.err == nil
}

// preferredEnd returns where n would end a match from the start of s, or -1, and whether it is known to have no choice.
func (re *Regexp) preferredEnd(n *node, s Span) (end int, only bool) {
	if n.prefers == shortest {
		end, _ = re.scan(re.forward(n), s.Start, s.End, func(int) bool { return false })
		return end, false
	}
	end, ends := re.scan(re.forward(n), s.Start, s.End, nil)
	return end, ends == 1
}

// Submatches returns the last match and then its groups, which are valid until the next call.
func (re *Regexp) Submatches() ([]Span, error) {
	for i := range re.groups[1:] {
		re.groups[i+1] = Span{-1, -1}
	}
	re.divide(re.root, re.groups[0])
	return re.groups, re.err
}

// Err returns the error that ended a search early.
func (re *Regexp) Err() error { return re.err }

// divide finds the groups within n, which is known to match s.
func (re *Regexp) divide(n *node, s Span) {
	for n.captures && re.err == nil {
		switch n.op {
		case group:
			if n.index != unreported {
				re.groups[n.index] = s
			}
			n = n.subs[0]
		case choice:
			i := slices.IndexFunc(n.subs, func(branch *node) bool { return re.matchesAll(branch, s) })
			n = n.subs[max(i, 0)]
		case sequence:
			first, rest := n.subs[0], n.subs[1]
			// The end that the first part prefers is usually one from which the rest matches.
			middle, only := re.preferredEnd(first, s)
			if re.err != nil {
				return
			}
			if !only && !re.matchesAll(rest, Span{middle, s.End}) {
				re.markStarts(rest, s)
				middle = re.cut(first, s, s.Start)
			}
			re.divide(first, Span{s.Start, middle})
			n, s.Start = rest, middle
		default:
			if s.Start == s.End && (n.subs[0].prefers == shortest || !re.matchesAll(n.subs[0], s)) {
				return
			}
			n, s.Start = n.subs[0], re.lastRepetition(n, s)
		}
	}
}

func (re *Regexp) matchesAll(n *node, s Span) bool {
	end, _ := re.scan(re.forward(n), s.Start, s.End, nil)
	return end == s.End
}

// markStarts notes in canFollow the places from which n matches up to the end of s.
func (re *Regexp) markStarts(n *node, s Span) {
	re.canFollow.reset(s.Start, s.End)
	re.scan(re.automatonFor(n, backward, &n.backward), s.End, s.Start, re.canFollow.add)
}

// cut returns the end that n prefers for a match from the start of s, among the marked places from least on.
func (re *Regexp) cut(n *node, s Span, least int) int {
	chosen := s.End
	re.scan(re.forward(n), s.Start, s.End, func(end int) bool {
		if end < least || !re.canFollow.has(end) {
			return true
		}
		chosen = end
		return n.prefers != shortest
	})
	return chosen
}

// lastRepetition returns where it starts, when n may repeat zero times and each repetition in turn has its way.
func (re *Regexp) lastRepetition(n *node, s Span) int {
	for first := true; n.max != 1; first = false {
		if n.max != unbounded {
			if n.fewer == nil {
				n.fewer = &node{op: repeat, subs: n.subs, max: n.max - 1}
			}
			n = n.fewer
		}
		if first || n.max != unbounded {
			re.markStarts(n, s)
		}
		end := re.cut(n.subs[0], s, s.Start+1)
		if end == s.End {
			break
		}
		s.Start = end
	}
	return s.Start
}

func (re *Regexp) forward(n *node) *automaton { return re.automatonFor(n, forward, &n.forward) }

// requiredText returns the longest run of plain characters at the top level of n.
func (n *node) requiredText() string {
	var longest, run []byte
	var visit func(n *node)
	visit = func(n *node) {
		switch n.op {
		case sequence, group:
			for _, sub := range n.subs {
				visit(sub)
			}
		case literal:
			if run = utf8.AppendRune(run, n.char); len(run) > len(longest) {
				longest = run
			}
		default:
			run = nil
		}
	}
	visit(n)
	return string(longest)
}

// isAnchored reports whether n is seen to match only at the start of the text.
func (n *node) isAnchored() bool {
	if n.op == sequence || n.op == group {
		return slices.ContainsFunc(n.subs, (*node).isAnchored)
	}
	return n.op == constraint && n.char == 'A'
}
