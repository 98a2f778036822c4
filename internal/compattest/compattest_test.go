package compattest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestUpdateRecordsAdditionsAndNoBreak(t *testing.T) {
	for _, c := range []struct {
		offered    string
		update, ok bool
		then       string
	}{
		{"b a", false, true, "a\nb\n"},
		{"a b c", false, false, "a\nb\n"},
		{"c a b", true, true, "a\nb\nc\n"},
		{"a", false, false, "a\nb\n"},
		{"a B", true, false, "a\nb\n"},
	} {
		path := filepath.Join(t.TempDir(), "promises.txt")
		if err := os.WriteFile(path, []byte("a\nb\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		err := check(path, strings.Fields(c.offered), c.update)
		if then, _ := os.ReadFile(path); (err == nil) != c.ok || string(then) != c.then {
			t.Errorf("%+v gave %v, and left %q", c, err, then)
		}
	}
}
