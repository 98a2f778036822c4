//go:build unix

package manualtest

import (
	"fmt"
	"regexp"
	"strings"
)

// A step is what a reader types before looking at the screen.
type step struct {
	sql   bool
	input string
	shown string // the output, if the page has it
}

// steps divides a block. Those in other languages have none.
func (b block) steps() []step {
	switch b.language {
	case "sql":
		return sqlSteps(b.text)
	case "console":
		return consoleSteps(b.text)
	case "sh":
		return []step{{input: b.text}}
	}
	return nil
}

var quotedOrComment = regexp.MustCompile(`'[^']*'|"[^"]*"|--.*`)

// sqlSteps ends a step with each line that ends a statement. Comments that begin with --> show its output.
func sqlSteps(text string) (steps []step) {
	var input string
	for line := range strings.Lines(text) {
		if shown, ok := strings.CutPrefix(line, "-->"); ok && len(steps) > 0 {
			steps[len(steps)-1].shown += strings.TrimPrefix(shown, " ")
			continue
		}
		line, shown, ok := strings.Cut(line, " --> ")
		if input += line; ok || strings.HasSuffix(bare(input), ";") {
			steps, input = append(steps, step{sql: true, input: input, shown: shown}), ""
		}
	}
	if bare(input) != "" {
		steps = append(steps, step{sql: true, input: input})
	}
	return steps
}

func bare(sql string) string { return strings.TrimSpace(quotedOrComment.ReplaceAllString(sql, "")) }

// consoleSteps starts a step at each prompt. Its input goes on until the shell would take it.
func consoleSteps(text string) (steps []step) {
	for line := range strings.Lines(text) {
		if input, ok := strings.CutPrefix(line, "$ "); ok || len(steps) == 0 {
			steps = append(steps, step{input: input})
			continue
		}
		last := &steps[len(steps)-1]
		if _, err := parseShell(last.input); err != nil || strings.HasSuffix(last.input, "\\\n") {
			last.input += line
		} else {
			last.shown += line
		}
	}
	return steps
}

// values are what names such as <token> have stood for in a page's output so far.
type values map[string]string

var (
	valueName    = regexp.MustCompile(`<[a-z]+>`)
	trailingGaps = regexp.MustCompile(`(?m)[ \t\r]+$`)
)

func (v values) fill(input string) string {
	return valueName.ReplaceAllStringFunc(input, func(name string) string {
		if value, ok := v[name]; ok {
			return value
		}
		return name
	})
}

// compare holds output against what a page shows. Three dots stand for any text within a line, and alone for any lines.
// A name such as <token> stands for a word, which is kept.
func (v values) compare(shown, output string) error {
	tidy := func(text string) string {
		return strings.TrimRight(trailingGaps.ReplaceAllString(text, ""), "\n") + "\n"
	}
	var pattern strings.Builder
	for line := range strings.Lines(tidy(shown)) {
		if strings.TrimSpace(line) == "..." {
			pattern.WriteString(`(?:.*\n)*`)
		} else {
			line = strings.ReplaceAll(regexp.QuoteMeta(line), `\.\.\.`, ".*")
			pattern.WriteString(valueName.ReplaceAllString(line, `([^\s",]+)`))
		}
	}
	match := regexp.MustCompile(`\A` + pattern.String() + `\z`).FindStringSubmatch(tidy(output))
	if match == nil {
		return fmt.Errorf("the page shows:\n%sbut the output is:\n%s", tidy(shown), tidy(output))
	}
	for i, name := range valueName.FindAllString(shown, -1) {
		v[name] = match[i+1]
	}
	return nil
}
