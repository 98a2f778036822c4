package editor

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

const up, down, left = "\x1b[A", "\x1b[B", "\x1b[D"

func newEntry() *entry {
	history := []string{"select one;", "update\ntwo;", "select three;"}
	return &entry{cut: new(string), recalled: len(history), drafts: map[int]string{}, Prompt: Prompt{
		First: "=> ", Next: "-> ", History: history,
		IsWhole: func(text string) bool { return strings.HasSuffix(text, ";") },
		Complete: func(text string, cursor int) (int, []string) {
			start := strings.LastIndexAny(text[:cursor], " \n") + 1
			return start, slices.DeleteFunc([]string{"cents", "center", "大阪", "大津"}, func(s string) bool {
				return !strings.HasPrefix(s, text[start:cursor])
			})
		},
	}}
}

// typeKeys presses keys until they run out or one ends the entry.
func typeKeys(t *testing.T, e *entry, keys string) (done bool, err error) {
	for k := (keyboard{unread: []byte(keys)}); !k.isIdle() && !done && err == nil; {
		var pressed key
		if pressed, err = k.next(t.Context(), nil); err == nil {
			done, err = e.press(pressed)
		}
	}
	return done, err
}

func TestKeys(t *testing.T) {
	for keys, want := range map[string]string{ // | is the cursor, and $ the end of the entry
		"a\rb;\r":                          "a\nb;|$",
		"a;\x1b\r":                         "a;\n|",
		"abc\rde" + up + "X":               "abX|c\nde",
		"abc\rd" + up + "\x05" + down:      "abc\nd|",
		"a\rb\x01\x7f":                     "a|b",
		"e\u0301大" + left + "\x7f":         "|大",
		"one two\x17\x01\x19":              "two|one ",
		"a.b c\x1bb\x1bb\x1bd":             "a.| c",
		"a\rb" + up + "\x0b":               "a|b",
		"one two\x15\x1f":                  "one two|",
		"a\x1b[15~\x1bOP":                  "a|",
		up + up + up:                       "upda|te\ntwo;",
		"draft" + up + down:                "draft|",
		"\x12SEL\x12\r":                    "select one;|$",
		"draft\x12two\x07":                 "draft|",
		"\x12two\x10":                      "select one;|",
		"c\t":                              "cent|",
		"c\t\t\t":                          "center|",
		"c\t\x1b[Z":                        "center|",
		"大\t":                              "大|",
		"a\r\t":                            "a\n\t|",
		"\x1b[200~c\t;\r\nb\x03;\x1b[201~": "c\t;\nb\x03;|",
	} {
		e := newEntry()
		done, err := typeKeys(t, e, keys)
		got := e.text[:e.cursor] + "|" + e.text[e.cursor:]
		if done {
			got += "$"
		}
		if got != want || err != nil {
			t.Errorf("%q gave %q and %v, want %q", keys, got, err, want)
		}
	}
	for keys, want := range map[string]error{"a\x03": ErrInterrupted, "\x12a\x03": ErrInterrupted, "\x04": io.EOF, "a\x04": nil} {
		if _, err := typeKeys(t, newEntry(), keys); !errors.Is(err, want) {
			t.Errorf("%q gave %v, want %v", keys, err, want)
		}
	}
}

func TestAnyKeysLeaveAnEntryThatFitsTheScreen(t *testing.T) {
	keys := append(strings.Split("c|大|e\u0301| |select |\x1b\r|\t|\x1b[Z|\x7f|\x04|\x01|\x05|\x06|\x0b|\x15|\x17|\x19|\x1f|\x12|\x07|\x1bb|\x1bd", "|"), up, down, left)
	r, s := rand.New(rand.NewPCG(1, 0)), screen{escape: func(text string) string { return text }}
	for range 200 {
		e, width, typed := newEntry(), 4+r.IntN(20), ""
		for range 60 {
			k := keys[r.IntN(len(keys))]
			_, _ = typeKeys(t, e, k)
			rows, row, column := s.layOut(e, width, 5)
			tooWide := slices.ContainsFunc(rows, func(row string) bool { return uniseg.StringWidth(row) > width })
			if typed += k; !utf8.ValidString(e.text[:e.cursor]) || tooWide || row >= len(rows) || column > width {
				t.Fatalf("%q in %d columns gave %q, with the cursor at %d, %d", typed, width, rows, row, column)
			}
		}
	}
}

func TestHistoryKeepsEntriesButNoSecrets(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history")
	open := func() *History {
		h, err := OpenHistory(path)
		if err != nil {
			t.Fatal(err)
		}
		return h
	}
	one, other := open(), open()
	if err := errors.Join(one.Add("a\n\"b\"", false), other.Add("c", false), other.Add("c", false), one.Add("secret", true)); err != nil {
		t.Fatal(err)
	}
	if got := open().Entries; !slices.Equal(got, []string{"a\n\"b\"", "c"}) || !slices.Contains(one.Entries, "secret") {
		t.Errorf("saved %q, and remembers %q", got, one.Entries)
	}
	for i := range 2 * mostEntries {
		_ = other.Add(strconv.Itoa(i), false)
	}
	if got := open().Entries; len(got) != mostEntries || got[0] != strconv.Itoa(mostEntries) {
		t.Errorf("kept %d entries, from %q", len(got), got[0])
	}
	saved, _ := os.ReadFile(path)
	if info, _ := os.Stat(path); info.Mode() != 0o600 || bytes.Count(saved, []byte("\n")) != mostEntries {
		t.Errorf("the file has mode %v and %d bytes", info.Mode(), len(saved))
	}
}
