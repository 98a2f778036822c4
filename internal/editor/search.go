package editor

import (
	"regexp"
	"strings"
)

// A search shows the newest entry of the history that holds what has been typed since Ctrl-R, in any case.
type search struct {
	wanted  buffer
	left    buffer // the entry as it was before
	found   int    // a place in the history
	failing bool
}

// pressInSearch reports whether the search has used the key. Any other ends the search and then has its usual effect.
func (e *entry) pressInSearch(k key) bool {
	s := e.search
	switch k.name {
	case "":
		s.wanted.insert(strings.ToValidUTF8(k.text, ""))
		e.find(min(s.found, len(e.History)-1), "")
	case "backspace":
		s.wanted.replace(s.wanted.before(s.wanted.cursor), s.wanted.cursor, "")
		e.find(len(e.History)-1, "")
	case "ctrl-r":
		e.find(s.found-1, e.text)
	case "ctrl-g":
		e.buffer, e.search = s.left, nil
	default:
		if e.search = nil; s.found < len(e.History) {
			e.drafts[e.recalled], e.recalled = s.left.text, s.found
		}
		if k.name == "enter" {
			e.cursor = len(e.text)
		}
		return false
	}
	return true
}

// find goes back from a place in the history, and passes over copies of a text.
func (e *entry) find(from int, except string) {
	pattern, err := regexp.Compile("(?i)" + regexp.QuoteMeta(e.search.wanted.text)) // fails for a huge one
	for place := from; place >= 0 && err == nil; place-- {
		if match := pattern.FindStringIndex(e.History[place]); match != nil && e.History[place] != except {
			e.buffer, e.search.found, e.search.failing = buffer{e.History[place], match[0]}, place, false
			return
		}
	}
	e.search.failing = true
}

func (s *search) status() string {
	if s.failing {
		return "search (no match): " + s.wanted.text
	}
	return "search: " + s.wanted.text
}
