// Shop sends made-up orders to Kafka through a network that repeats some events and delays others.
//
//	shop FLAG... create | delete   the topic
//	shop FLAG... past              sends the hour before -now, and prints its own totals as CSV
//	shop FLAG... live              sends what follows, as it happens, until it is interrupted
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

var (
	broker  = flag.String("broker", "", "Kafka's host:port")
	topic   = flag.String("topic", "", "the topic")
	perHour = flag.Int64("orders", 3600, "the number of orders in an hour")
	now     = flag.Int64("now", 0, "when the past ends, in seconds since 1970")
)

func main() {
	flag.Parse()
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := run(ctx, flag.Arg(0)); err != nil && ctx.Err() == nil {
		log.Fatalf("shop %s: %v", flag.Arg(0), err)
	}
}

func run(ctx context.Context, mode string) error {
	if *perHour < 1 {
		return fmt.Errorf("there must be at least one order in an hour, not %d", *perHour)
	}
	kafka, err := kgo.NewClient(kgo.SeedBrokers(*broker), kgo.DefaultProduceTopic(*topic))
	if err != nil {
		return err
	}
	defer kafka.Close()
	switch mode {
	case "create":
		_, err = kadm.NewClient(kafka).CreateTopic(ctx, 3, -1, nil, *topic)
	case "delete":
		_, err = kadm.NewClient(kafka).DeleteTopic(ctx, *topic)
	case "past":
		err = sendPast(ctx, kafka)
	case "live":
		err = sendLive(ctx, kafka)
	default:
		err = fmt.Errorf("the mode is create, delete, past or live, not %q", mode)
	}
	return err
}

func placedAt(id int64) time.Time {
	return time.Unix(*now-3600, 0).Add(time.Duration(id) * (time.Hour / time.Duration(*perHour))).UTC()
}

func sendPast(ctx context.Context, kafka *kgo.Client) error {
	var pending network
	orders, cents := map[string]int{}, map[string]int{}
	for id := range *perHour {
		last := pending.order(id, placedAt(id))
		orders[last.State]++
		cents[last.State] += last.Cents
	}
	if err := send(ctx, kafka, pending.arrivedBy(placedAt(*perHour).Add(time.Hour))); err != nil {
		return err
	}
	fmt.Println("state,orders,cents")
	for _, state := range slices.Sorted(maps.Keys(orders)) {
		fmt.Printf("%s,%d,%d\n", state, orders[state], cents[state])
	}
	return nil
}

func sendLive(ctx context.Context, kafka *kgo.Client) error {
	var pending network
	for id := *perHour; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		for ; placedAt(id).Before(time.Now()); id++ {
			pending.order(id, placedAt(id))
		}
		if err := send(ctx, kafka, pending.arrivedBy(time.Now())); err != nil {
			return err
		}
	}
	return nil
}

// send keeps the events of one order in one partition.
func send(ctx context.Context, kafka *kgo.Client, events []event) error {
	records := make([]*kgo.Record, len(events))
	for i, e := range events {
		value, err := json.Marshal(e)
		if err != nil {
			return err
		}
		records[i] = &kgo.Record{Key: fmt.Append(nil, e.ID), Value: value}
	}
	return kafka.ProduceSync(ctx, records...).FirstErr()
}
