package sqltest

import (
	"context"
	"flag"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/fuzztest"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

// FuzzScript runs any SQL to its end. Its seeds are the starts of the SQL files, all of them only while fuzzing.
func FuzzScript(f *testing.F) {
	paths, _ := filepath.Glob("testdata/*/*.test")
	if flag.Lookup("test.fuzz").Value.String() == "" {
		paths = paths[:3]
	}
	for _, path := range paths {
		file, err := Load(path)
		if err != nil {
			f.Fatal(err)
		}
		var script []string
		for _, r := range file.records[:min(len(file.records), 12)] {
			script = append(script, r.sql)
		}
		f.Add(strings.Join(script, "\n\n"))
	}
	f.Fuzz(func(t *testing.T, script string) {
		db, err := engine.Open("/data", engine.Options{FS: faultfs.New(1), MemoryLimit: 32 << 20, SerializePlans: true})
		must(t, err)
		defer db.Crash()
		session, err := db.NewSession(engine.Client{})
		must(t, err)
		defer session.Close()
		in := &instance{session: session}
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		for sql := range strings.SplitSeq(script, "\n\n") {
			fuzztest.NoBug(t, session.Run(ctx, sql, func(result *engine.Result) error {
				_, err := in.read(result)
				return err
			}))
		}
	})
}
