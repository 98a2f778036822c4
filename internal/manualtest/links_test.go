//go:build unix

package manualtest

import (
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	codeSpan    = regexp.MustCompile("`[^`\n]*`")
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)|(?:src|href)="([^"]+)"`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor = regexp.MustCompile(`\]\([^)]*\)|[^\pL\pN _-]`)
)

// links returns the relative ones, as paths from the root.
func (p page) links() (targets []string) {
	for _, match := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(p.prose, "code"), -1) {
		switch target := match[1] + match[2]; {
		case target[0] == '#':
			targets = append(targets, p.path+target)
		case !strings.Contains(target, "://"):
			targets = append(targets, path.Join(path.Dir(p.path), target))
		}
	}
	return targets
}

// anchors returns those that GitHub gives the headings.
func (p page) anchors() (anchors []string) {
	seen := map[string]int{}
	for _, match := range heading.FindAllStringSubmatch(p.prose, -1) {
		anchor := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")
		if seen[anchor]++; seen[anchor] > 1 {
			anchor = fmt.Sprint(anchor, "-", seen[anchor]-1)
		}
		anchors = append(anchors, anchor)
	}
	return anchors
}

func TestLinksResolve(t *testing.T) {
	for _, p := range readPages(t, "*.md", "*/*.md", "docs/*/*.md", "examples/*/*.md") {
		for _, target := range p.links() {
			file, anchor, _ := strings.Cut(target, "#")
			if _, err := os.Stat(path.Join(root, file)); err != nil || strings.HasPrefix(file, "..") {
				t.Errorf("%s links to %s, which is not in the repository", p.path, file)
			} else if anchor != "" && !slices.Contains(readPage(t, file).anchors(), anchor) {
				t.Errorf("%s links to %s, which has no heading for #%s", p.path, file, anchor)
			}
		}
	}
}

func TestEveryPageIsInItsIndex(t *testing.T) {
	for _, p := range readPages(t, "docs/*.md", "docs/*/*.md") {
		list := path.Join(path.Dir(p.path), "README.md")
		if list == p.path {
			list = index
		}
		if p.path != index && !slices.Contains(readPage(t, list).links(), p.path) {
			t.Errorf("%s does not link to %s", list, p.path)
		}
	}
}
