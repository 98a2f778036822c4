//go:build unix

package manualtest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A plan says which of a page's blocks run.
type plan struct {
	page
	setUp      []block // from the page's testdata
	run, unrun []block
}

// testdata returns a file of the page's, or nothing.
func (p page) testdata(t *testing.T, file string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", p.name(), file))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		t.Fatal(err)
	}
	return string(text)
}

func plans(t *testing.T) (plans []plan) {
	for _, page := range manual(t) {
		p, err := newPlan(page, page.testdata(t, "unrun.txt"))
		if err != nil {
			t.Errorf("testdata/%s/unrun.txt: %v", page.name(), err)
		}
		for _, language := range []string{"sh", "sql"} {
			if text := page.testdata(t, "setup."+language); text != "" {
				p.setUp = append(p.setUp, block{language: language, text: text})
			}
		}
		plans = append(plans, p)
	}
	return plans
}

// newPlan takes a list in which each line has the start of blocks that cannot run, " # " and the reason.
func newPlan(page page, list string) (p plan, err error) {
	p.page = page
	p.run = slices.DeleteFunc(slices.Clone(page.blocks), func(b block) bool { return b.steps() == nil })
	for entry := range strings.Lines(list) {
		start, reason, _ := strings.Cut(entry, " # ")
		before := len(p.unrun)
		p.run = slices.DeleteFunc(p.run, func(b block) bool {
			listed := strings.HasPrefix(strings.TrimPrefix(b.text, "$ "), strings.TrimSpace(start))
			if listed {
				p.unrun = append(p.unrun, b)
			}
			return listed
		})
		if strings.TrimSpace(reason) == "" {
			err = errors.Join(err, fmt.Errorf("%q has no reason", entry))
		} else if len(p.unrun) == before {
			err = errors.Join(err, fmt.Errorf("no block starts with %q", start))
		}
	}
	return p, err
}

var service = regexp.MustCompile(`kafka://|s3://|(?m:^[^#\n]*\b(curl|psql) )`)

func (b block) needsServices() bool {
	return slices.ContainsFunc(b.steps(), func(s step) bool {
		return s.sql && strings.Contains(s.input, "://") || !s.sql && service.MatchString(s.input)
	})
}

func (p plan) all() []block { return slices.Concat(p.setUp, p.run) }

// follow runs blocks until one fails. redirect puts the test's services in place of the page's.
func (r *reader) follow(blocks []block, redirect func(input string) string) error {
	for _, b := range blocks {
		for _, s := range b.steps() {
			written := s.input
			err := checkURLs(written)
			if err == nil {
				s.input = redirect(written)
				err = r.do(s)
			}
			if err != nil {
				return fmt.Errorf("%d:\n%s\n%w", b.line, strings.TrimSpace(written), err)
			}
		}
	}
	return nil
}

func unchanged(input string) string { return input }

// TestPages follows each page as far as its first block that needs a service. TestPagesWithServices goes on.
func TestPages(t *testing.T) {
	for _, p := range plans(t) {
		blocks := p.all()
		if i := slices.IndexFunc(blocks, block.needsServices); i >= 0 {
			blocks = blocks[:i]
		}
		if len(blocks) <= len(p.setUp) {
			continue
		}
		t.Run(p.name(), func(t *testing.T) {
			t.Parallel()
			if err := newReader(t, p.name()).follow(blocks, unchanged); err != nil {
				t.Errorf("%s:%v", p.path, err)
			}
		})
	}
}

func TestTestdataBelongsToPages(t *testing.T) {
	folders, err := os.ReadDir("testdata")
	if err != nil {
		t.Fatal(err)
	}
	pages := manual(t)
	for _, folder := range folders {
		if name := folder.Name(); name != "shared" && !slices.ContainsFunc(pages, func(p page) bool { return p.name() == name }) {
			t.Errorf("testdata/%s has no page", name)
		}
	}
}
