package sqlerr

import (
	"fmt"
	"strings"
)

// Suggest returns a hint that names the known name nearest to a mistyped one, or "" when none is near.
func Suggest(name string, known []string) string {
	typed := []rune(strings.ToLower(name))
	best, bestDistance := "", min(len(typed)/2, 3)+1
	for _, candidate := range known {
		other := []rune(strings.ToLower(candidate))
		if max(len(other)-len(typed), len(typed)-len(other)) >= bestDistance {
			continue
		}
		if d := editDistance(typed, other); d < bestDistance {
			best, bestDistance = candidate, d
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("Perhaps you meant %q.", best)
}

func editDistance(a, b []rune) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		diagonal := row[0]
		row[0] = i + 1
		for j := range b {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
