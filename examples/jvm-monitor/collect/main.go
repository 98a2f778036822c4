// Collect gathers figures of JVMs for the tables of schema.sql.
//
//	collect -days N simulate          writes the simulated JVMs' history to a file for each table
//	collect -url URL -pid PID once    watches a real JVM for one period, and sends what it saw to Millrace's HTTP port
//	collect -url URL [-pid PID] live  sends figures of the simulated JVMs and the real one until it is interrupted
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"
)

const period = 5 * time.Second

var (
	url  = flag.String("url", "", "Millrace's HTTP address")
	pid  = flag.String("pid", "", "the process id of a JVM")
	days = flag.Int("days", 1, "the length of the simulated history")
)

func main() {
	flag.Parse()
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	var err error
	switch mode := flag.Arg(0); mode {
	case "simulate":
		err = history(time.Now(), *days).save()
	case "once", "live":
		err = watch(ctx, mode == "live")
	default:
		err = fmt.Errorf("the mode is simulate, once or live, not %q", mode)
	}
	if err != nil && ctx.Err() == nil {
		log.Fatal(err)
	}
}

func watch(ctx context.Context, live bool) (err error) {
	var jvm *realJVM
	if *pid != "" {
		if jvm, err = attach(*pid); err != nil {
			return err
		}
		defer func(attached *realJVM) { err = errors.Join(err, attached.detach()) }(jvm)
	}
	for ticks := time.Tick(period); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
		}
		r, now := newReport(), time.Now()
		if live {
			simulate(r, now.Truncate(period), period)
		}
		if jvm != nil {
			if err := jvm.collect(r, now); err != nil {
				if jvm.runs() {
					return err
				}
				log.Printf("The JVM with process id %s has ended. Its figures stay.", *pid)
				jvm = nil
			}
		}
		if err := r.send(ctx, *url); err != nil || !live {
			return err
		}
	}
}
