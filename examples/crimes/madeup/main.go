// Madeup writes a zip of random crime reports to standard output, laid out as Chicago's data portal exports them.
// The same number of rows always gives the same file.
package main

import (
	"archive/zip"
	"bufio"
	"cmp"
	"compress/flate"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"time"
)

const header = "ID,Case Number,Date,Block,IUCR,Primary Type,Description,Location Description,Arrest,Domestic,Beat,District," +
	"Ward,Community Area,FBI Code,X Coordinate,Y Coordinate,Year,Updated On,Latitude,Longitude,Location"

var (
	offences = []struct{ iucr, kind, description, fbi string }{
		{"0820", "THEFT", "$500 AND UNDER", "06"},
		{"0460", "BATTERY", "SIMPLE", "08B"},
		{"1320", "CRIMINAL DAMAGE", "TO VEHICLE", "14"},
		{"2027", "NARCOTICS", "POSSESSION", "18"},
		{"0560", "ASSAULT", "SIMPLE", "08A"},
		{"0610", "BURGLARY", "FORCIBLE ENTRY", "05"},
		{"0910", "MOTOR VEHICLE THEFT", "AUTOMOBILE", "07"},
		{"0320", "ROBBERY", "NO WEAPON", "03"},
		{"1150", "DECEPTIVE PRACTICE", "CREDIT CARD FRAUD", "11"},
		{"1020", "ARSON", "BY FIRE", "09"},
	}
	places  = []string{"STREET", "RESIDENCE", "APARTMENT", "SIDEWALK", `"SCHOOL, PUBLIC, BUILDING"`, ""}
	streets = []string{"STATE ST", "HALSTED ST", "ASHLAND AVE", "WESTERN AVE", "PULASKI RD", "CICERO AVE", "COLES AVE",
		"KEDZIE AVE", "DAMEN AVE", "RACINE AVE", "CLARK ST", "WABASH AVE", "MICHIGAN AVE", "CENTRAL AVE", "AUSTIN BLVD"}
)

func main() {
	rows := flag.Int("rows", 1000, "the number of reports")
	flag.Parse()

	archive := zip.NewWriter(os.Stdout)
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.BestSpeed) })
	member, err := archive.Create("Crimes_-_2001_to_Present.csv")
	if err != nil {
		log.Fatal(err)
	}
	out := bufio.NewWriter(member)
	fmt.Fprintln(out, header)
	random := rand.New(rand.NewPCG(1, 2))
	for i := range *rows {
		writeReport(out, random, i, float64(i)/float64(*rows))
	}
	if err := cmp.Or(out.Flush(), archive.Close()); err != nil {
		log.Fatal(err)
	}
}

// writeReport writes the report that comes at some share of the way from 2001 to 2025.
func writeReport(w io.Writer, random *rand.Rand, i int, share float64) {
	const clock, span = "01/02/2006 03:04:05 PM", 24 * 365 * 24 * time.Hour
	at := time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(share * float64(span)))
	kind := min(random.IntN(len(offences)), random.IntN(len(offences))) // the first ones are the commonest
	offence, district := offences[kind], 1+random.IntN(25)
	number, street := random.IntN(130), random.IntN(len(streets))
	latitude, longitude := fmt.Sprintf("%.4f", 41.88-float64(number)*0.0018), fmt.Sprintf("%.4f", -87.62-float64(street)*0.012)
	fmt.Fprintf(w, "%d,H%c%06d,%s,%03dXX %c %s,%s,%s,%s,%s,%t,%t,%02d%d,%03d,%d,%d,%s,%d,%d,%d,%s,%s,%s,\"(%s, %s)\"\n",
		1_000_000+i, 'A'+at.Year()-2001, i%1_000_000, at.Format(clock), number, "NS"[random.IntN(2)], streets[street],
		offence.iucr, offence.kind, offence.description, places[random.IntN(len(places))],
		random.IntN(2+kind) == 0, random.IntN(6) == 0, district, 11+random.IntN(20), district, 1+random.IntN(50), 1+random.IntN(77),
		offence.fbi, 1_177_000-street*3300, 1_900_000-number*660, at.Year(), at.AddDate(0, 0, 7).Format(clock),
		latitude, longitude, latitude, longitude)
}
