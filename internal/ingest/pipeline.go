package ingest

import (
	"context"
	"runtime"
	"sync"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

// A Pipeline works on the pieces of an input on all cores and delivers them in order. It reuses a fixed
// number of pieces, which start as zero values, so its memory does not grow with the input.
type Pipeline[Piece any] struct {
	Fill    func(*Piece) (last bool, err error) // one at a time, in order
	Work    func(*Piece) error                  // many at a time
	Deliver func(*Piece) error                  // in order, on Run's goroutine
}

type slot[Piece any] struct {
	piece Piece
	done  chan error
}

// Run returns the error of the earliest piece that has one, once no call of Fill or Work is running.
// An input of one piece starts no goroutine.
func (p Pipeline[Piece]) Run(ctx context.Context) error {
	first := &slot[Piece]{done: make(chan error, 1)}
	last, err := p.Fill(&first.piece)
	if err == nil {
		err = p.Work(&first.piece)
	}
	if err == nil {
		err = p.deliver(ctx, &first.piece)
	}
	if last || err != nil {
		return err
	}

	workers := runtime.GOMAXPROCS(0)
	line := assemblyLine[Piece]{Pipeline: p, free: make(chan *slot[Piece], 2*workers+2)}
	line.filled = make(chan *slot[Piece], cap(line.free))
	for line.free <- first; len(line.free) < cap(line.free); {
		line.free <- &slot[Piece]{done: make(chan error, 1)}
	}
	var running sync.WaitGroup
	defer running.Wait()
	working, stop := context.WithCancel(ctx)
	defer stop()
	for range workers {
		running.Go(func() { line.work(working) })
	}
	return line.drain(ctx)
}

func (p Pipeline[Piece]) deliver(ctx context.Context, piece *Piece) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return p.Deliver(piece)
}

// An assemblyLine passes slots from free to filled and back. Both channels have room for every slot.
type assemblyLine[Piece any] struct {
	Pipeline[Piece]
	free, filled chan *slot[Piece]

	filling sync.Mutex
	ended   bool
}

// work fills a piece and works on it in one goroutine, while its bytes are still in that core's cache.
func (l *assemblyLine[Piece]) work(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case s := <-l.free:
			if !l.fill(ctx, s) {
				return
			}
			s.done <- sqlerr.Guard(func() error { return l.Work(&s.piece) })
		}
	}
}

func (l *assemblyLine[Piece]) fill(ctx context.Context, s *slot[Piece]) bool {
	l.filling.Lock()
	defer l.filling.Unlock()
	if l.ended || ctx.Err() != nil {
		return false
	}
	err := sqlerr.Guard(func() (err error) {
		l.ended, err = l.Fill(&s.piece)
		return err
	})
	l.filled <- s
	if err != nil {
		l.ended = true
		s.done <- err
	}
	if l.ended {
		close(l.filled)
	}
	return err == nil
}

func (l *assemblyLine[Piece]) drain(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case s, more := <-l.filled:
			if !more {
				return nil
			}
			if err := <-s.done; err != nil {
				return err
			}
			if err := l.deliver(ctx, &s.piece); err != nil {
				return err
			}
			l.free <- s
		}
	}
}
