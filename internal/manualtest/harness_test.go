//go:build unix

package manualtest

import (
	"slices"
	"strings"
	"testing"
)

func fenced(language, text string) page {
	return parsePage("page.md", "```"+language+"\n"+text+"\n```\n")
}

func expectFailure(t *testing.T, text string, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%s\ngave %v, want an error with %q", text, err, want)
	}
}

func TestWrongExamplesFail(t *testing.T) {
	t.Parallel()
	r := newReader(t, "none")
	for _, c := range [][3]string{
		{"sql", "SELECT 1; --> 2", "the page shows"},
		{"sql", "VALUES (1), (2);\n--> ...1", "the page shows"},
		{"sql", "SELECT 1 / 0;", "22012"},
		{"sql", "SELECT 1 / 0;\n--> ...", "22012"},
		{"sql", "SELECT 1; --> ERROR 22012: ...", "the page shows"},
		{"sh", "millrace version --now | cat\nmillrace version", "exit status 2"},
		{"console", "$ millrace version\nmillrace", "the page shows"},
		{"console", "$ millrace version\nmore\n^C", "the page shows"},
		{"sh", "rm cert.pem", "does not run rm"},
		{"sh", "cat ../file", "outside"},
		{"sh", "echo > ../file", "outside"},
	} {
		expectFailure(t, c[1], r.follow(fenced(c[0], c[1]).blocks, unchanged), c[2])
	}
}

func TestOtherHostsAreRefused(t *testing.T) {
	for _, url := range []string{"https://a.example/", "postgres://ann@127.0.0.1:5551/db", "http://localhost:8544.example", "http://localhost:8544@a.example"} {
		expectFailure(t, url, checkURLs(url), "no host of the test's")
	}
	for _, arg := range []string{"a.example:4318", "--endpoint=a.example:4318", "localhost:9090/metrics", "--etcd", "MILLRACE_KAFKA=a", "PGHOST=a"} {
		expectFailure(t, arg, checkArguments([]string{arg}), "no host of the test's")
	}
}

func TestProofreadingFindsMistakes(t *testing.T) {
	t.Parallel()
	help := helpTexts{}
	for _, c := range [][3]string{
		{"sql", "SELEC 1;", "syntax error"},
		{"sh", "millrace serve --pg :1 \\\n --htt :2 &", "no flag --htt"},
		{"sh", "millrace sever", "unknown command"},
		{"sh", "scripts/clutter up", "no such file"},
		{"go", "db, err := millrace.Opens(dir)", "undefined: millrace.Opens"},
		{"go", `_, err = db.Exec("SELECT 1")`, "not enough arguments"},
		{"go", "for {", "expected"},
		{"json", `{"a": }`, "invalid"},
		{"shell", "true", "unknown"},
	} {
		expectFailure(t, c[1], help.proofread(fenced(c[0], c[1]).blocks[0]), c[2])
	}
}

func TestListOfUnrunBlocksStaysTrue(t *testing.T) {
	for list, want := range map[string]string{"go vet # slow\n": "no block starts", "go test\n": "no reason"} {
		_, err := newPlan(fenced("sh", "go test"), list)
		expectFailure(t, list, err, want)
	}
}

func TestLinksAndAnchorsAreFound(t *testing.T) {
	p := parsePage("docs/a.md", "# `COPY` to a file\n[b](../b.md#c) `x[1](2)` [d](#d) [e](https://e.example)\n## COPY to a file!\n```sh\n# no\n```\n")
	if got, want := p.links(), []string{"b.md#c", "docs/a.md#d"}; !slices.Equal(got, want) {
		t.Errorf("links %q, want %q", got, want)
	}
	if got, want := p.anchors(), []string{"copy-to-a-file", "copy-to-a-file-1"}; !slices.Equal(got, want) {
		t.Errorf("anchors %q, want %q", got, want)
	}
}
