package spill

import (
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func TestDamageNamesTheFile(t *testing.T) {
	for what, harm := range map[string]func(*File) error{
		"a changed byte": func(f *File) error { _, err := f.file.WriteAt([]byte{0xff}, f.Size()-1); return err },
		"a cut":          func(f *File) error { return f.file.Truncate(f.Size() - 1) },
	} {
		f := New(t.TempDir())
		at, err := f.Write(&vector.Batch{Len: 1, Cols: []*vector.Vector{vector.Of(types.Int8.Type(), int64(7))}})
		if err != nil || harm(f) != nil {
			t.Fatal("the file cannot be written", err)
		}
		if _, err := f.Read(at); !sqlerr.Is(err, sqlerr.DataCorrupted) || !strings.Contains(err.Error(), f.file.Name()) {
			t.Errorf("%s gave %v", what, err)
		}
		f.Close()
	}
}
