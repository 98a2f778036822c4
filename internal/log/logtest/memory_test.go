package logtest

import (
	"testing"

	"github.com/millrace-db/millrace/internal/log"
)

// All but closing, which a shared topic ignores.
func TestMemoryTopic(t *testing.T) {
	for _, check := range []func(*subject){
		numbersFromOne, readsFromAnywhere, readersWait, ordersConcurrentAppends, truncates, neverReusesNumbers,
		refusesLongRecord, refusesCancelledAppend,
	} {
		topic := NewMemoryTopic(2)
		s := &subject{T: t, open: func() (log.Log, error) { return topic.Log(1), nil }}
		s.reopen()
		check(s)
		if ends, err := topic.Ends(t.Context()); err != nil || ends[0] != 0 || ends[1] != s.log.Seen() {
			t.Errorf("Ends gave %d, %v; want 0 and %d", ends, err, s.log.Seen())
		}
	}
}
