package main

import "github.com/millrace-db/millrace"

type payment struct {
	City, Card string
	Cents      int64
}

type tally struct{ payments, validCards, validCents int64 }

// An audit has a tally for each city. Each worker has its own, so it needs no lock.
type audit map[string]tally

func (a audit) add(city string, more tally) {
	t := a[city]
	a[city] = tally{t.payments + more.payments, t.validCards + more.validCards, t.validCents + more.validCents}
}

var auditor = millrace.Processor[audit]{
	Init: func(int) *audit { return &audit{} },
	Add: func(a *audit, _ int, chunk *millrace.Chunk) error {
		for p, err := range millrace.All[payment](chunk.Rows) {
			if err != nil {
				return err
			}
			if passesLuhn(p.Card) {
				a.add(p.City, tally{payments: 1, validCards: 1, validCents: p.Cents})
			} else {
				a.add(p.City, tally{payments: 1})
			}
		}
		return nil
	},
	Merge: func(into, from *audit) error {
		for city, t := range *from {
			into.add(city, t)
		}
		return nil
	},
}

// passesLuhn reports whether a card number ends in the right check digit.
func passesLuhn(card string) bool {
	sum := 0
	for i := range len(card) {
		digit := int(card[len(card)-1-i]-'0') * (1 + i%2)
		sum += digit/10 + digit%10
	}
	return sum%10 == 0
}
