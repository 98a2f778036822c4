package cli

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/shell"
)

// catalogPatience is how long Tab may keep a person waiting.
const catalogPatience = 5 * time.Second

// A completer reads the catalog at the first Tab of each entry, so it knows of any session's DDL.
type completer struct {
	runner *runner
	known  shell.Catalog
	fresh  bool
}

// catalog keeps the names that it has if it cannot get newer ones.
func (c *completer) catalog() *shell.Catalog {
	status := c.runner.conn.status()
	if c.fresh || status == engine.Failed {
		return &c.known
	}
	ctx := context.Background()
	if status == engine.Idle { // a cancelled query would fail the user's transaction
		var stop context.CancelFunc
		ctx, stop = context.WithTimeout(ctx, catalogPatience)
		defer stop()
	}
	if read, err := shell.ReadCatalog(c.runner.querier(ctx)); err == nil {
		c.known = *read
	}
	c.fresh = true
	return &c.known
}

func (c *completer) complete(text string, cursor int) (start int, choices []string) {
	line := strings.TrimLeft(text[strings.LastIndexByte(text[:cursor], '\n')+1:cursor], " \t")
	if !strings.HasPrefix(line, `\`) {
		return c.catalog().Complete(text, cursor)
	}
	name, argument, spaced := strings.Cut(line, " ")
	argument = strings.TrimLeft(argument, " ")
	start = cursor - len(argument)
	switch name = strings.TrimSuffix(name, "+"); {
	case !spaced:
		return cursor - len(line), startingWith(line, backslashNames()...)
	case name == `\i`:
		return start, pathsStartingWith(argument)
	case name == `\x`:
		return start, startingWith(argument, string(expandIfWide), string(expandNever), string(expandAlways))
	case name == `\timing`:
		return start, startingWith(argument, "off", "on")
	case slices.Contains([]string{`\d`, `\dt`, `\dv`, `\dm`, `\dp`}, name):
		within, tables := c.catalog().CompleteTable(argument)
		return start + within, tables
	}
	return cursor, nil
}

func startingWith(prefix string, words ...string) []string {
	return slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(word, prefix) })
}

func pathsStartingWith(prefix string) (paths []string) {
	folder, _ := filepath.Split(prefix)
	entries, _ := os.ReadDir(folder + ".") // a folder that cannot be read offers nothing
	for _, entry := range entries {
		if path := folder + entry.Name(); entry.IsDir() {
			paths = append(paths, path+"/")
		} else {
			paths = append(paths, path)
		}
	}
	return startingWith(prefix, paths...)
}
