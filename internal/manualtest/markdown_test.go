//go:build unix

package manualtest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// root is the repository's.
const root = "../.."

// A page is a Markdown file, divided into its fenced blocks and the rest.
type page struct {
	path   string // from the root
	prose  string
	blocks []block
}

type block struct {
	line     int // of its opening fence
	language string
	text     string
}

func readPage(t *testing.T, path string) page {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(root, path))
	if err != nil {
		t.Fatal(err)
	}
	return parsePage(path, string(text))
}

func parsePage(path, text string) page {
	p := page{path: path}
	var prose strings.Builder
	var fence, indent string
	for i, line := range strings.Split(text, "\n") {
		trimmed := strings.TrimSpace(line)
		switch {
		case fence == "" && strings.HasPrefix(trimmed, "```"):
			language := strings.TrimLeft(trimmed, "`")
			fence, indent = strings.TrimSuffix(trimmed, language), line[:strings.Index(line, "`")]
			p.blocks = append(p.blocks, block{line: i + 1, language: language})
		case fence == "":
			prose.WriteString(line + "\n")
		case trimmed == fence:
			fence = ""
		default:
			p.blocks[len(p.blocks)-1].text += strings.TrimPrefix(line, indent) + "\n"
		}
	}
	p.prose = prose.String()
	return p
}

// name is that of the page's folder in testdata.
func (p page) name() string {
	if p.path == index {
		return "index"
	}
	return strings.TrimSuffix(filepath.Base(p.path), ".md")
}

const index = "docs/README.md"

func readPages(t *testing.T, patterns ...string) (pages []page) {
	t.Helper()
	for _, pattern := range patterns {
		paths, err := filepath.Glob(filepath.Join(root, pattern))
		if err != nil {
			t.Fatal(err)
		}
		for _, path := range paths {
			pages = append(pages, readPage(t, strings.TrimPrefix(filepath.ToSlash(path), root+"/")))
		}
	}
	return pages
}

func manual(t *testing.T) []page { return readPages(t, "README.md", "docs/*.md") }
