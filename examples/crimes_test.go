package examples_test

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/csv"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestCrimesMadeUp(t *testing.T) {
	t.Parallel()
	e := start(t, "crimes/run", "--rows", "20000").finish()
	e.find(`(MADE UP)`)
	if onBlock := checkCrimes(e, generate(t, "", "./crimes/madeup", "-rows", "20000")); onBlock == 0 {
		t.Error("the index has nothing to find")
	}
}

func TestCrimesOfChicago(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"excel_resaved.zip", "portal_2015.csv", "portal_2024.csv"} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join("../../shared/data/chicago", name)
			file, err := os.ReadFile(path)
			if err != nil {
				t.Skip("the city's files are missing: ", err)
			}
			checkCrimes(start(t, "crimes/run", "--file", path).finish(), file)
		})
	}
}

func checkCrimes(e *example, file []byte) (onBlock int) {
	const id, block, kind, arrest, year = 0, 3, 5, 8, 17
	reader := csv.NewReader(bytes.NewReader(file))
	if archive, err := zip.NewReader(bytes.NewReader(file), int64(len(file))); err == nil {
		member, err := archive.File[0].Open()
		check(e.T, err)
		reader = csv.NewReader(member)
	}
	reports := map[string][]string{}
	for report, err := reader.Read(); err == nil; report, err = reader.Read() { // a last line may be cut short
		reports[report[id]] = report
	}
	delete(reports, "ID")

	byTypeAndYear, in2015, arrests := map[string]int{}, map[string]int{}, map[string]int{}
	for _, r := range reports {
		byTypeAndYear[r[kind]+"\t"+r[year]]++
		if r[year] == "2015" {
			in2015[r[kind]]++
			if strings.EqualFold(r[arrest], "true") {
				arrests[r[kind]]++
			}
		}
		if r[block] == "081XX S COLES AVE" {
			onBlock++
		}
	}

	var want [][]string
	for _, key := range top(10, byTypeAndYear) {
		want = append(want, append(strings.Split(key, "\t"), row(byTypeAndYear[key])...))
	}
	e.expect("primary_type year reports", want)
	want = nil
	for _, key := range top(10, in2015) {
		want = append(want, row(key, in2015[key], arrests[key]))
	}
	e.expect("primary_type reports arrests", want)

	scanned, looked := e.find(`examined=(\d+)`), e.find(`examined=(\d+).* index=by_block`)
	same(e.T, "rows examined", [][]string{{scanned, looked}}, [][]string{row(len(reports), onBlock)})
	latest := e.table("id date primary_type")
	for _, found := range latest {
		if r := reports[found[0]]; r[block] != "081XX S COLES AVE" || r[kind] != found[2] || r[year] != found[1][:4] {
			e.Errorf("it found %v, and the file has %v", found, r)
		}
	}
	if len(latest) != min(5, onBlock) {
		e.Errorf("it lists %d of the block's %d reports", len(latest), onBlock)
	}
	return onBlock
}

// top returns the n keys with the greatest values.
func top(n int, values map[string]int) []string {
	keys := slices.SortedFunc(maps.Keys(values), func(a, b string) int { return cmp.Or(values[b]-values[a], cmp.Compare(a, b)) })
	return keys[:min(n, len(keys))]
}
