package editor

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzKeys(f *testing.F) {
	f.Add("one two\x17\x01\x19\x1f" + up + left + "e\u0301大\x1bd\x12sel\x12\x07ce\t\t\x1b[200~a\r\tb\x1b[201~\x14;\r")
	f.Fuzz(func(t *testing.T, keys string) {
		e, keys := newEntry(), strings.ToValidUTF8(keys, "?")
		for k := (keyboard{unread: []byte(keys + "    " + pasteEnd + pasteEnd)}); !k.isIdle(); { // no key is left unfinished
			pressed, err := k.next(t.Context(), nil)
			if err != nil {
				t.Fatal(err)
			}
			if done, err := e.press(pressed); done || err != nil {
				return
			}
			if e.cursor > len(e.text) || !utf8.ValidString(e.text[:e.cursor]) || !utf8.ValidString(e.text) {
				t.Fatalf("the cursor is at %d in %q", e.cursor, e.text)
			}
		}
	})
}
