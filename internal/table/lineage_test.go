package table

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/millrace-db/millrace/internal/segment"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

const lineageRows = 4000 // in a segment

// loadWords loads segments of numbered words, as one write would. Word -1 is NULL.
func loadWords(t *testing.T, segments int, word func(segment int) int) (*Table, *vector.Vector) {
	def := define(types.Int8)
	def.Columns[1].Type = types.Text.Type()
	table, words := New(def, segment.MaxRows, 0), vector.New(types.Text.Type())
	var heritage segment.Heritage
	for s := range segments {
		for range lineageRows {
			switch w := word(s); w {
			case -1:
				words.PushNull()
			case 0:
				vector.Push(words, "")
			default:
				vector.Push(words, fmt.Sprint("word ", w))
			}
		}
		rows := ints(counting(s*lineageRows, lineageRows), make([]int64, lineageRows))
		rows.Cols[1].Slice(words, s*lineageRows, words.Len)
		b, out := NewBuilder(def, lineageRows, types.NegInfinity, 0), new(bytes.Buffer)
		b.Inherit(heritage)
		must(t, b.Append(rows))
		heritage = b.Heritage()
		must(t, b.Write(context.Background(), out))
		apply(t, table, Edit{Files: []*File{OpenFile("words", lineageRows, out.Bytes())}})
	}
	return table, words
}

// dictionariesOf reads all segments in a random order, checks their words, and returns the dictionaries that they gave.
func dictionariesOf(t *testing.T, table *Table, words *vector.Vector, random *rand.Rand) map[*vector.Vector]bool {
	parts, dictionaries := table.Version().Parts(), map[*vector.Vector]bool{}
	read := make([]vector.Vector, len(parts))
	for _, s := range random.Perm(len(parts)) {
		must(t, parts[s].Read(valueColumn, 0, &read[s]))
		dictionaries[read[s].Dict] = true
	}
	defer runtime.KeepAlive(table) // as a snapshot keeps its files
	runtime.GC()                   // what was read before a dictionary grew stays valid
	for row := range words.Len {
		if !vector.Same(&read[row/lineageRows], row%lineageRows, words, row) {
			t.Fatalf("row %d has another word", row)
		}
	}
	return dictionaries
}

func TestSegmentsOfTheSameWordsShareADictionary(t *testing.T) {
	const segments = 6
	random := rand.New(rand.NewPCG(1, 1))
	for name, c := range map[string]struct {
		word               func(segment int) int
		dictionaries, most int
	}{
		"the same":       {func(int) int { return random.IntN(300) - 1 }, 1, 300},
		"ever more":      {func(s int) int { return random.IntN(300+50*s) - 1 }, 1, 550},
		"others":         {func(s int) int { return 1 + 300*s + random.IntN(300) }, segments, 300},
		"a few too many": {func(s int) int { return 1 + 10*s + random.IntN(250) }, segments, 250},
	} {
		t.Run(name, func(t *testing.T) {
			table, words := loadWords(t, segments, c.word)
			dictionariesOf(t, table, words, random)
			dictionaries := dictionariesOf(t, table, words, random)
			for d := range dictionaries {
				if len(dictionaries) != c.dictionaries || d.Len > c.most {
					t.Fatalf("%d dictionaries, one of %d entries", len(dictionaries), d.Len)
				}
			}
		})
	}
}

func TestFlushesAndCompactionsJoinTheLineage(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 1))
	table, words := loadWords(t, 2, func(int) int { return random.IntN(300) })
	startRewrite(t, table, table.Version().Parts()[:1])()
	rows := ints(counting(words.Len, lineageRows), make([]int64, lineageRows))
	rows.Cols[1] = vector.New(words.Type)
	rows.Cols[1].AppendRows(words, vector.Sequence(nil, 2*lineageRows)[lineageRows:])
	words.Append(rows.Cols[1])
	apply(t, table, Edit{Batch: rows})
	table.Seal()
	startRewrite(t, table, table.Version().Parts()[2:])()
	dictionariesOf(t, table, words, random)
	if got := len(dictionariesOf(t, table, words, random)); got != 1 {
		t.Errorf("%d dictionaries", got)
	}
}

func TestDictionariesThatOnlyStartAlikeStayApart(t *testing.T) {
	random, row := rand.New(rand.NewPCG(3, 1)), 0
	// Too many words to hand on. The segments differ in one, which is NULL, empty or neither.
	table, words := loadWords(t, 3, func(s int) int {
		if row++; row%lineageRows == 100 {
			return []int{-1, 0, 5000}[s]
		}
		return 1 + row%2000
	})
	dictionariesOf(t, table, words, random)
	if got := len(dictionariesOf(t, table, words, random)); got != 3 {
		t.Errorf("%d dictionaries", got)
	}
}
