package optimize

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/plan"
)

var update = flag.Bool("update", false, "rewrite the expected plans")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func bound(t *testing.T, sql string) plan.Statement {
	t.Helper()
	statement, err := testData().bind(sql)
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return statement
}

func explain(s plan.Statement) string { return strings.Join(plan.Describe(s, nil), "\n") }

// TestPlans checks files of paragraphs: a comment, a statement and its plan.
func TestPlans(t *testing.T) {
	for _, path := range must(filepath.Glob("testdata/*.txt")) {
		t.Run(filepath.Base(path), func(t *testing.T) { checkPlans(t, path) })
	}
}

func checkPlans(t *testing.T, path string) {
	cases := strings.Split(strings.TrimSpace(string(must(os.ReadFile(path)))), "\n\n")
	for i, want := range cases {
		lines := strings.Split(want, "\n")
		statement := bound(t, lines[1])
		root := statement.Rows()
		if *root = optimized(*root); filepath.Base(path) == "distributed.txt" {
			*root = Distribute(*root)
		}
		cases[i] = lines[0] + "\n" + lines[1] + "\n" + explain(statement)
		if cases[i] != want && !*update {
			t.Errorf("got\n%s\nwant\n%s", cases[i], want)
		}
		*root = must(plan.Unmarshal(must(plan.Marshal(*root)), nil))
		if got := explain(statement); !strings.HasSuffix(cases[i], got) {
			t.Errorf("%s\ncame back from Marshal as\n%s", cases[i], got)
		}
	}
	if *update {
		if err := os.WriteFile(path, []byte(strings.Join(cases, "\n\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func TestInliningCannotExplode(t *testing.T) {
	const levels = 90
	sql := "SELECT i FROM t"
	for range levels {
		sql = fmt.Sprintf("SELECT i + i AS i FROM (%s) q WHERE i > 0", sql)
	}
	size := 0
	everywhere(func(node plan.Node) plan.Node {
		for _, e := range node.Exprs() {
			size += (*e).Size()
		}
		return node
	})(optimized(*bound(t, sql).Rows()))
	if size > levels*maxInlined {
		t.Errorf("the plan has %d expression nodes", size)
	}
}
