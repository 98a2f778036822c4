package regex

import (
	"encoding/binary"
	"slices"
	"unicode/utf8"
	"unsafe"
)

const (
	// maxCached bounds the bytes of states that a Regexp keeps. Past it they are forgotten and built again.
	maxCached = 2 << 20
	// maxKept bounds the instructions of the automata that a Regexp keeps for parts of its pattern, in the same way.
	maxKept = 4 * maxSize
	// scanStretch is how many bytes a scan reads between two reports of its work.
	scanStretch = 1 << 16
	// reportedWork is the least work that is worth a report.
	reportedWork = 1 << 10
	// outside stands for what is before the start of the text and after its end.
	outside = 0
)

type direction bool

const forward, backward direction = false, true

// An automaton is a nondeterministic program, and as much of its deterministic form as has been needed.
type automaton struct {
	direction   direction
	program     []instruction // the first one accepts
	entry       int
	constrained bool
	home        **automaton // the field of a node that keeps it, if any

	states  map[string]*state
	initial [neighbours]*state
	seen    positions // of instructions
}

// An instruction reads a character or tests a constraint, and goes to next. Without a node it goes both ways.
type instruction struct {
	node        *node
	next, other int
}

// A state is where the program can be after some character.
type state struct {
	accepted bool // a match ended before that character
	stuck    bool
	notable  bool // either of those
	behind   neighbour
	ascii    [utf8.RuneSelf]*state
	others   map[rune]*state
	threads  []int
}

// A neighbour is what a constraint can know of the character on one side.
type neighbour uint8

const (
	nothing neighbour = iota
	newline
	wordPart
	punctuation
	neighbours
)

func (a *automaton) neighbour(r rune) neighbour {
	switch {
	case r == outside || !a.constrained:
		return nothing
	case r == '\n':
		return newline
	case isWord(r):
		return wordPart
	}
	return punctuation
}

func holds(constraint rune, left, right neighbour) bool {
	switch constraint {
	case 'A':
		return left == nothing
	case 'Z':
		return right == nothing
	case '^':
		return left <= newline
	case '$':
		return right <= newline
	case 'm':
		return left != wordPart && right == wordPart
	case 'M':
		return left == wordPart && right != wordPart
	}
	return (left == wordPart) == (right == wordPart) == (constraint == 'Y')
}

// newAutomaton compiles the nodes, which match one after another.
func (re *Regexp) newAutomaton(d direction, nodes ...*node) *automaton {
	a := &automaton{direction: d, program: make([]instruction, 1), states: map[string]*state{}}
	a.entry = a.compile(&node{op: sequence, subs: nodes}, 0)
	re.automata = append(re.automata, a)
	return a
}

// automatonFor compiles a part of the pattern, unless its home has that. Each group has what follows it compiled again.
func (re *Regexp) automatonFor(n *node, d direction, home **automaton) *automaton {
	if *home != nil {
		return *home
	}
	if re.kept > maxKept {
		re.kept, re.automata = 0, slices.DeleteFunc(re.automata, func(a *automaton) bool {
			if a.home != nil {
				*a.home = nil
			}
			return a.home != nil
		})
	}
	a := re.newAutomaton(d, n)
	a.home, *home, re.kept = home, a, re.kept+len(a.program)
	re.spend(len(a.program))
	return a
}

func (a *automaton) emit(i instruction) int {
	a.program = append(a.program, i)
	return len(a.program) - 1
}

// compile returns the entry of code that matches n and goes on at next.
func (a *automaton) compile(n *node, next int) int {
	switch n.op {
	case sequence, group:
		order := slices.Backward(n.subs)
		if a.direction == backward {
			order = slices.All(n.subs)
		}
		for _, sub := range order {
			next = a.compile(sub, next)
		}
		return next
	case choice:
		entry := a.compile(n.subs[0], next)
		for _, sub := range n.subs[1:] {
			entry = a.emit(instruction{next: a.compile(sub, next), other: entry})
		}
		return entry
	case repeat:
		entry := next
		if n.max == unbounded {
			loop := a.emit(instruction{other: next})
			body := a.compile(n.subs[0], loop)
			if a.program[loop].next, entry = body, loop; n.min > 0 {
				entry = body
			}
		}
		for range n.max - n.min {
			entry = a.emit(instruction{next: a.compile(n.subs[0], entry), other: next})
		}
		for range n.min + min(n.max, 0) { // an unbounded loop has made one of the copies
			entry = a.compile(n.subs[0], entry)
		}
		return entry
	}
	a.constrained = a.constrained || n.op == constraint
	return a.emit(instruction{node: n, next: next})
}

// scan runs a from one place in the text to another. It gives visit, if there is one, each place where a match ends,
// and returns the last of those places, or -1, and their number.
func (re *Regexp) scan(a *automaton, from, to int, visit func(end int) (more bool)) (last, ends int) {
	text, step, ahead := re.text, 1, 0
	if a.direction == backward {
		step, ahead = -1, -1
	}
	behind, _ := charAt(text, from, !a.direction)
	s, at, last := re.initial(a, a.neighbour(behind)), from, -1
	for more := true; more && re.err == nil; from = at {
		stop := at + step*min((to-at)*step, scanStretch)
		for {
			s, at = s.skim(text, at+ahead, stop+ahead, step)
			if at -= ahead; at == stop || visit != nil || text[at+ahead] >= utf8.RuneSelf {
				break
			}
			next, start := s.ascii[text[at+ahead]], at
			if next == nil || next.stuck {
				break
			}
			s = next // which accepts
			at = s.stay(text, at+step+ahead, stop+ahead, step) - ahead
			last, ends = at-step, ends+(at-start)*step
		}
		r, size := charAt(text, at, a.direction)
		if s = re.follow(a, s, r); s.accepted {
			last, ends, more = at, ends+1, visit == nil || visit(at)
		}
		more = more && !s.stuck && (to-at)*step > 0
		at += size * step
		re.spend((at - from) * step)
	}
	return last, ends
}

// skim is the usual case, in few instructions: ASCII, and known states that are not notable.
//
//go:noinline
func (s *state) skim(text string, at, stop, step int) (*state, int) {
	for at != stop && text[at] < utf8.RuneSelf {
		next := s.ascii[text[at]]
		if next == nil || next.notable {
			break
		}
		if at += step; next == s {
			at = s.stay(text, at, stop, step)
		}
		s = next
	}
	return s, at
}

// stay passes the bytes that lead from s to itself. Unlike other steps, none of these waits for the one before.
func (s *state) stay(text string, at, stop, step int) int {
	for ; at != stop; at += step {
		if c := text[at]; c >= utf8.RuneSelf || s.ascii[c] != s {
			break
		}
	}
	return at
}

func charAt(text string, at int, d direction) (r rune, size int) {
	switch {
	case d == forward && at < len(text):
		return utf8.DecodeRuneInString(text[at:])
	case d == backward && at > 0:
		return utf8.DecodeLastRuneInString(text[:at])
	}
	return outside, 0
}

func (re *Regexp) spend(work int) {
	if re.unreported += work; re.unreported >= reportedWork && re.err == nil {
		re.err, re.unreported = re.pace(re.unreported), 0
	}
}

func (re *Regexp) initial(a *automaton, behind neighbour) *state {
	if a.initial[behind] == nil {
		a.initial[behind] = re.state(a, []int{a.entry}, behind, false)
	}
	return a.initial[behind]
}

func (re *Regexp) follow(a *automaton, s *state, r rune) *state {
	if r < utf8.RuneSelf {
		if s.ascii[r] == nil {
			s.ascii[r] = re.advance(a, s, r)
		}
		return s.ascii[r]
	}
	next := s.others[r]
	if next == nil {
		if s.others == nil {
			s.others = map[rune]*state{}
		}
		const entryBytes = 32
		re.cached += entryBytes
		next = re.advance(a, s, r)
		s.others[r] = next
	}
	return next
}

// advance runs the threads of s up to and over one character.
func (re *Regexp) advance(a *automaton, s *state, r rune) *state {
	left, right := s.behind, a.neighbour(r)
	if a.direction == backward {
		left, right = right, left
	}
	var threads []int
	a.seen.reset(0, len(a.program))
	for pending := slices.Clone(s.threads); len(pending) > 0; {
		at := pending[len(pending)-1]
		if pending = pending[:len(pending)-1]; a.seen.has(at) {
			continue
		}
		a.seen.add(at)
		switch i := a.program[at]; {
		case at == 0:
		case i.node == nil:
			pending = append(pending, i.next, i.other)
		case i.node.op == constraint:
			if holds(i.node.char, left, right) {
				pending = append(pending, i.next)
			}
		case i.node.op == literal && i.node.char == r, i.node.op == class && i.node.has(r):
			threads = append(threads, i.next)
		}
	}
	re.spend(len(a.program))
	slices.Sort(threads)
	return re.state(a, slices.Compact(threads), a.neighbour(r), a.seen.has(0))
}

func (re *Regexp) state(a *automaton, threads []int, behind neighbour, accepted bool) *state {
	if re.cached > maxCached {
		for _, each := range re.automata {
			clear(each.states)
			clear(each.initial[:])
		}
		re.cached = 0
	}
	key := []byte{byte(behind)}
	if accepted {
		key[0] += byte(neighbours)
	}
	for _, at := range threads {
		key = binary.AppendUvarint(key, uint64(at))
	}
	s := a.states[string(key)]
	if s == nil {
		stuck := len(threads) == 0
		s = &state{accepted: accepted, stuck: stuck, notable: accepted || stuck, behind: behind, threads: threads}
		a.states[string(key)] = s
		re.cached += int(unsafe.Sizeof(*s)) + len(key) + 8*cap(threads)
	}
	return s
}
