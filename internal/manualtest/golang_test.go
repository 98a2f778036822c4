//go:build unix

package manualtest

import (
	"errors"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// presumed comes before a block that is not a whole file. It has what the pages' prose takes for granted.
const presumed = `package p

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"log"
	"time"

	"github.com/millrace-db/millrace"
	"github.com/millrace-db/millrace/sketch"
	"github.com/millrace-db/millrace/split"
)

type Order struct {
	City  *string
	Price int
}

var (
	ctx      context.Context
	err      error
	w        io.Writer
	db, base *millrace.DB
	rows     *millrace.Rows
	orders   *millrace.Table[Order]
	source   chan Order
	from, to int
	work     millrace.Work
	splits   []split.Split
	tokens   []millrace.Token
	store    func(rows *millrace.Rows, split int, token millrace.Token) error
)
`

// compiled maps the public packages, and all that they import, to their files in Go's build cache.
var compiled = sync.OnceValues(func() (map[string]string, error) {
	list := exec.Command("go", "list", "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}", ".", "./command", "./sketch", "./split")
	list.Dir, list.Stderr = root, os.Stderr
	lines, err := list.Output()
	files := map[string]string{}
	for line := range strings.Lines(string(lines)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		files[path] = file
	}
	return files, err
})

// checkGo takes a file, the body of a function that returns an error, or an excerpt of the built-in functions.
func checkGo(text string) error {
	if isExcerpt(text) {
		return nil
	}
	isWhole := strings.HasPrefix(text, "package ")
	if !isWhole {
		text = presumed + "func _() error {\n//line block:1\n" + text + "\nreturn nil\n}"
	}
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, "block", text, 0)
	if err != nil {
		return err
	}
	packages, err := compiled()
	if err != nil {
		return fmt.Errorf("go list: %w", err)
	}
	checker := types.Config{
		Importer: importer.ForCompiler(positions, "gc", func(path string) (io.ReadCloser, error) { return os.Open(packages[path]) }),
		Error: func(mistake error) {
			if isWhole || !strings.Contains(mistake.Error(), "and not used") {
				err = errors.Join(err, mistake)
			}
		},
	}
	_, _ = checker.Check("p", positions, []*ast.File{file}, nil) // Error has been told
	return err
}

func isExcerpt(text string) bool {
	squeezed := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	if !strings.Contains(text, ".register(") {
		return false
	}
	files, _ := filepath.Glob(filepath.Join(root, "internal/function/*.go")) // the pattern is sound
	return slices.ContainsFunc(files, func(file string) bool {
		source, err := os.ReadFile(file)
		return err == nil && strings.Contains(squeezed(string(source)), squeezed(text))
	})
}
