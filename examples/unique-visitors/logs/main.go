// Logs writes gate-01.csv to gate-10.csv in the current folder: random taps of transit cards in 2024 and 2025.
// Any card and city may turn up in any file. The same number of rows always gives the same files.
package main

import (
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"time"
)

const files, tapsPerCard = 10, 20

var cities = []string{"London", "Lima", "Osaka", "Oslo"}

func main() {
	rows := flag.Int("rows", 1000, "the number of taps in all files together")
	flag.Parse()

	random := rand.New(rand.NewPCG(1, 2))
	start := time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)
	taps, cards := max(1, *rows/files), max(1, *rows/tapsPerCard)
	gap := start.AddDate(2, 0, 0).Sub(start) / time.Duration(taps)
	for file := 1; file <= files; file++ {
		text := []byte("tapped_at,city,card\n")
		for tap := range taps {
			at := start.Add(time.Duration(tap)*gap + time.Duration(random.Int64N(int64(gap))))
			card := random.IntN(1 + random.IntN(cards)) // low numbers are commuters, and high ones visitors
			city := min(card%len(cities), card%7)
			if travelling := random.IntN(20) == 0; travelling {
				city = random.IntN(len(cities))
			}
			text = fmt.Appendf(text, "%s,%s,C%08d\n", at.Format(time.DateTime), cities[city], card)
		}
		if err := os.WriteFile(fmt.Sprintf("gate-%02d.csv", file), text, 0o644); err != nil {
			log.Fatal(err)
		}
	}
}
