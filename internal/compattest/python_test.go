package compattest

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// matches returns the first group of each match.
func matches(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func quotedIn(texts []string) []string { return matches(`"(\w+)"`, strings.Join(texts, " ")) }

// The source is read as the formatter lays it out, so that this needs no Python.
func TestPromisedPythonAPI(t *testing.T) {
	paths, _ := filepath.Glob(Root + "/python/src/millrace/*.py") // the pattern is sound
	sources, all := map[string]string{}, ""
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		sources[strings.TrimSuffix("millrace."+strings.TrimSuffix(filepath.Base(path), ".py"), ".__init__")] = string(text)
		all += string(text) + "\n"
	}
	var offered []string
	for module, source := range sources {
		for _, name := range quotedIn(matches(`(?s)__all__ = \[(.*?)\]`, source)) {
			offered = append(offered, module+"."+name)
			for _, line := range append(signatureOf(name, all), attributesOf(name, all)...) {
				offered = append(offered, module+"."+name+" "+line)
			}
		}
	}
	for _, option := range quotedIn(matches(`(?s)(?:_allow\(|_OPTIONS = \()(.*?)\)`, all)) {
		offered = append(offered, "Spark option "+option)
	}
	Check(t, "python", offered)
}

// signatureOf gives the required parameters as one line, since one more would break a caller.
func signatureOf(function, source string) (lines []string) {
	for _, signature := range matches(`(?ms)^def `+function+`\((.*?):$`, source) {
		parameters, result, _ := strings.Cut(signature, ") -> ")
		var required []string
		byName := false
		for i, parameter := range matches(`(\*|\w+: (?:[^,\[\n]|\[[^\]]*\])+)`, parameters) {
			switch {
			case parameter == "*":
				byName = true
			case !strings.Contains(parameter, " = "):
				required = append(required, parameter)
			case byName:
				lines = append(lines, "takes "+parameter)
			default:
				lines = append(lines, fmt.Sprintf("takes %s, at position %d", parameter, i))
			}
		}
		lines = append(lines, "requires "+strings.Join(required, ", "), "returns "+result)
	}
	return lines
}

func attributesOf(class, source string) (lines []string) {
	for _, body := range matches(`(?ms)^class `+class+`(\(.*?)\n\n\n`, source) {
		lines = append(lines, "extends "+matches(`^\((\w+)`, body)[0])
		for _, name := range matches(`self\.([a-z]\w*) = `, body) {
			lines = append(lines, "has "+name)
		}
	}
	return lines
}
