package editor

import (
	"errors"
	"io"
	"strings"
	"unicode"
)

var errSuspended = errors.New("suspended")

// An entry is what is being typed, and what each key does to it.
type entry struct {
	Prompt
	buffer
	cut    *string
	undo   []buffer
	typing bool // the last key was text

	recalled int            // a place in History, or its length for the new entry
	drafts   map[int]string // by that place: the texts that were left for another

	search *search // or nil
	menu   *menu   // or nil
}

const mostUndos = 100

// press reports whether the key has ended the entry.
func (e *entry) press(k key) (done bool, err error) {
	if e.search != nil && e.pressInSearch(k) {
		return false, nil
	}
	if k.name != "tab" && k.name != "shift-tab" {
		e.menu = nil
	}
	if k.name == "undo" {
		if last := len(e.undo) - 1; last >= 0 {
			e.buffer, e.undo, e.typing = e.undo[last], e.undo[:last], false
		}
		return false, nil
	}
	earlier := e.buffer
	done, err = e.act(k)
	if e.text != earlier.text && (!e.typing || k.text == "") {
		e.undo = append(e.undo[max(0, len(e.undo)-mostUndos+1):], earlier)
	}
	e.typing = k.text != ""
	return done, err
}

func (e *entry) act(k key) (done bool, _ error) {
	switch k.name {
	case "":
		e.insert(k.text)
	case "enter":
		if e.IsWhole == nil || e.IsWhole(e.text) {
			return true, nil
		}
		e.insert("\n")
	case "alt-enter":
		e.insert("\n")
	case "ctrl-c":
		return false, ErrInterrupted
	case "ctrl-z":
		return false, errSuspended
	case "ctrl-d", "delete":
		if k.name == "ctrl-d" && e.text == "" {
			return false, io.EOF
		}
		e.replace(e.cursor, e.after(e.cursor), "")
	case "backspace":
		e.replace(e.before(e.cursor), e.cursor, "")
	case "ctrl-k":
		e.cutOut(e.cursor, max(e.lineEnd(e.cursor), e.after(e.cursor)))
	case "ctrl-u":
		e.cutOut(min(e.lineStart(e.cursor), e.before(e.cursor)), e.cursor)
	case "ctrl-w":
		e.cutOut(e.wordStart(not(unicode.IsSpace)), e.cursor)
	case "alt-backspace":
		e.cutOut(e.wordStart(isInWord), e.cursor)
	case "alt-d":
		e.cutOut(e.cursor, e.wordEnd())
	case "ctrl-y":
		e.insert(*e.cut)
	case "tab":
		if e.Complete == nil || strings.TrimSpace(e.text[e.lineStart(e.cursor):e.cursor]) == "" {
			e.insert("\t")
		} else {
			e.complete(1)
		}
	case "shift-tab":
		if e.menu != nil {
			e.complete(-1)
		}
	case "ctrl-r":
		e.search = &search{left: e.buffer, found: len(e.History)}
	default:
		e.move(k.name)
	}
	return false, nil
}

func (e *entry) move(name string) {
	start, end := e.lineStart(e.cursor), e.lineEnd(e.cursor)
	switch {
	case name == "ctrl-b":
		e.cursor = e.before(e.cursor)
	case name == "ctrl-f":
		e.cursor = e.after(e.cursor)
	case name == "alt-b":
		e.cursor = e.wordStart(isInWord)
	case name == "alt-f":
		e.cursor = e.wordEnd()
	case name == "ctrl-a":
		e.cursor = start
	case name == "ctrl-e":
		e.cursor = end
	case name == "alt-<":
		e.cursor = 0
	case name == "alt->":
		e.cursor = len(e.text)
	case name == "up" && start > 0:
		e.moveToLine(start - 1)
	case name == "down" && end < len(e.text):
		e.moveToLine(end + 1)
	case name == "up" || name == "ctrl-p":
		e.recall(e.recalled - 1)
	case name == "down" || name == "ctrl-n":
		e.recall(e.recalled + 1)
	}
}

func (e *entry) cutOut(from, to int) {
	if from < to {
		*e.cut = e.text[from:to]
		e.replace(from, to, "")
	}
}

func (e *entry) recall(place int) {
	if place < 0 || place > len(e.History) {
		return
	}
	e.drafts[e.recalled] = e.text
	text, drafted := e.drafts[place]
	if !drafted {
		text = e.History[place]
	}
	e.recalled, e.buffer = place, buffer{text, len(text)}
}
