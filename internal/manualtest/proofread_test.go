//go:build unix

package manualtest

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"

	"github.com/millrace-db/millrace/internal/sql/parse"
)

// TestProofread checks what can be checked without running a block, so it covers those that cannot run.
func TestProofread(t *testing.T) {
	t.Parallel()
	help := helpTexts{}
	for _, p := range plans(t) {
		for _, b := range p.blocks {
			if err := help.proofread(b); err != nil {
				t.Errorf("%s:%d: %v", p.path, b.line, err)
			}
		}
	}
}

func (h helpTexts) proofread(b block) (err error) {
	switch b.language {
	case "sql", "sh", "console":
		for _, s := range b.steps() {
			switch {
			case showsError.MatchString(s.shown):
			case s.sql:
				_, parseErr := parse.Parse(s.input)
				err = errors.Join(err, parseErr)
			default:
				err = errors.Join(err, h.checkCommands(s.input))
			}
		}
	case "go":
		err = checkGo(b.text)
	case "json":
		for decoder := json.NewDecoder(strings.NewReader(b.text)); err == nil && decoder.More(); {
			err = decoder.Decode(new(any))
		}
	case "text", "python", "yaml", "ini", "promql":
	default:
		err = fmt.Errorf("the language %q is unknown", b.language)
	}
	return err
}

func (h helpTexts) checkCommands(text string) error {
	file, err := parseShell(text)
	if err != nil {
		return err
	}
	for node := range syntax.Preorder(file) {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			var args []string
			for _, word := range call.Args {
				args = append(args, strings.Trim(printed(word), `'"`))
			}
			err = errors.Join(err, h.checkCommand(withoutGoRun(args)))
		}
	}
	return err
}

func printed(word *syntax.Word) string {
	var text strings.Builder
	_ = syntax.NewPrinter().Print(&text, word) // a builder takes anything
	return text.String()
}

var inRepository = regexp.MustCompile(`^(\./)?(\.ci|bench|cmd|examples|internal|python|scripts)(/[\w/-]*(\.\w+)?)?$`)

func (h helpTexts) checkCommand(args []string) (err error) {
	if filepath.Base(args[0]) == "millrace" && len(args) > 1 {
		return h.checkFlags(args[1], args[2:])
	}
	for _, arg := range args {
		if inRepository.MatchString(arg) && strings.Contains(arg, "/") {
			_, statErr := os.Stat(filepath.Join(root, arg))
			err = errors.Join(err, statErr)
		}
	}
	return err
}

// helpTexts are the program's, by command.
type helpTexts map[string]string

func (h helpTexts) checkFlags(command string, args []string) error {
	if h[command] == "" {
		process := exec.Command(program(), command, "--help")
		process.Env = []string{asProgram + "=1"}
		text, err := process.CombinedOutput()
		if err != nil {
			return fmt.Errorf("%w: %s", err, text)
		}
		_, h[command], _ = strings.Cut(string(text), "\nFlags:")
	}
	for _, arg := range args {
		flag, _, _ := strings.Cut(arg, "=")
		words := strings.FieldsFunc(h[command], func(r rune) bool { return strings.ContainsRune(" ,[\n", r) })
		if len(flag) > 1 && flag[0] == '-' && !slices.Contains(words, flag) {
			return fmt.Errorf("millrace %s has no flag %s", command, flag)
		}
	}
	return nil
}
