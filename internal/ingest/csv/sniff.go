package csv

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
)

const (
	sampleBytes   = 64 << 10
	sampleRecords = 50
	separators    = ",\t;|" // in order of preference
)

// sniff finds a file's dialect from its first lines, without consuming them. A separator of 0 is to be found.
// It also says whether the file opens with Excel's sep= line.
func sniff(source *bufio.Reader, separator byte) (d dialect, declared bool, err error) {
	sample, err := source.Peek(sampleBytes)
	whole := errors.Is(err, io.EOF)
	if err != nil && !whole {
		return d, false, err
	}
	candidates := []byte(separators)
	if rest, ok := bytes.CutPrefix(sample, []byte("sep=")); ok && len(rest) > 1 && (rest[1] == '\n' || rest[1] == '\r') {
		candidates, sample, declared = rest[:1], rest[1:], true
	}
	if separator != 0 {
		candidates = []byte{separator}
	}
	var best []int
	for _, candidate := range candidates {
		trial := dialect{syntax: fileSyntax, separator: candidate, quote: '"', escape: '"'}
		if merit := trial.try(sample, whole); slices.Compare(merit, best) > 0 {
			d, best = trial, merit
		}
	}
	return d, declared, nil
}

// try cuts a sample by d's separator, notes whether it is padded, and ranks the result. Best is a header of
// several fields with which the lines agree. Lines that agree only with each other still beat one field a line,
// so that a title above the header gives an error and not a table of one column.
func (d *dialect) try(sample []byte, whole bool) (merit []int) {
	c := chunk{text: sample}
	(&scanner{dialect: d}).scan(&c)
	c.index()
	if !whole && len(c.records) > 1 {
		c.records = c.records[:len(c.records)-1]
	}
	records := slices.DeleteFunc(c.records, func(r record) bool { return d.isBlank(c.raw(r)) })
	if records = records[:min(len(records), sampleRecords)]; len(records) == 0 {
		return []int{0}
	}
	header, final := records[0], records[len(records)-1]
	likeHeader, likeFinal := 0, 0
	for _, r := range records {
		if r.fields == header.fields {
			likeHeader++
		}
		if r.fields == final.fields {
			likeFinal++
		}
	}
	d.padded = header.fields > 1
	for j := 1; j < int(header.fields); j++ {
		d.padded = d.padded && strings.HasPrefix(c.field(header, j), " ")
	}
	switch {
	case header.fields > 1:
		return []int{2, likeHeader, int(header.fields)}
	case final.fields > 1 && likeFinal > 1 && 2*likeFinal > len(records):
		return []int{1, likeFinal}
	}
	return []int{0}
}
