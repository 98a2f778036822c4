//go:build services

package kafka

import (
	"fmt"
	"testing"

	"github.com/millrace-db/millrace/internal/kafkatest"
)

func TestRealBroker(t *testing.T) { runOn(t, kafkatest.Broker(t)) }

func TestSecureBroker(t *testing.T) {
	address, certificate := kafkatest.Secure(t)
	l := open(t, configFor(address+"?sasl=scram-sha-512&tls_ca="+certificate, 1)).Log(0)
	add(t, l, "private", 1)
	if got := <-await(t, l, 1); got != (outcome{"private", nil}) {
		t.Errorf("got %v", got)
	}
}

// From the start of an append until another node, which follows all 17 partitions, has read it.
func BenchmarkAppendToReader(b *testing.B) {
	for _, noSync := range []bool{false, true} {
		b.Run(fmt.Sprint("NoSync=", noSync), func(b *testing.B) {
			config := configFor(kafkatest.Broker(b), 17)
			config.NoSync = noSync
			writer, follower := open(b, config), open(b, config)
			arrived := make(chan struct{}, 1)
			for partition := range config.Partitions {
				go func() {
					r := follower.Log(partition).Read(1)
					defer r.Close()
					for _, _, err := r.Next(b.Context()); err == nil; _, _, err = r.Next(b.Context()) {
						arrived <- struct{}{}
					}
				}()
			}
			for i := 0; b.Loop(); i++ {
				add(b, writer.Log(i%config.Partitions), "a short record", uint64(i/config.Partitions+1))
				<-arrived
			}
		})
	}
}

func BenchmarkEnds(b *testing.B) {
	opened := open(b, configFor(kafkatest.Broker(b), 17))
	for b.Loop() {
		_, err := opened.Ends(b.Context())
		must(b, err)
	}
}
