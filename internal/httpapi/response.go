package httpapi

import (
	"cmp"
	"encoding/json"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

const (
	jsonType   = "application/json"
	linesType  = "application/x-ndjson"
	eventsType = "text/event-stream"
)

// heldBytes is how much of an answer is gathered before any is sent. Until then an error can still have its status.
const heldBytes = 64 << 10

// A response is an answer with the status 200, unless its handler fails before any of it has been sent.
// It is for the handler's goroutine alone, but for send.
type response struct {
	out     http.ResponseWriter
	control *http.ResponseController
	limits  limits
	held    []byte
	midLine bool // what has been written does not end a line

	sending sync.Mutex // against keepAlive, and among the queries of a watch
	begun   bool
	gone    error // why the client takes no more

	status  int // that it has ended with, or would have if it had not begun
	failure error
}

func newResponse(out http.ResponseWriter, limits limits) *response {
	out.Header().Set("Cache-Control", "no-store")
	out.Header().Set("X-Content-Type-Options", "nosniff")
	return &response{out: out, control: http.NewResponseController(out), limits: limits}
}

// Header returns the header, which is sent with the first of the body.
func (w *response) Header() http.Header { return w.out.Header() }

// Write adds to the answer. It never sends a part of p alone.
func (w *response) Write(p []byte) (int, error) {
	if len(p) > 0 {
		w.midLine = p[len(p)-1] != '\n'
	}
	if len(p) >= heldBytes {
		return len(p), cmp.Or(w.flush(), w.send(p))
	}
	if w.held = append(w.held, p...); len(w.held) >= heldBytes {
		return len(p), w.flush()
	}
	return len(p), nil
}

// stream declares an answer that comes bit by bit.
func (w *response) stream(contentType string) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("X-Accel-Buffering", "no") // or nginx holds it back
}

// json makes a value the whole answer.
func (w *response) json(value any) error {
	w.Header().Set("Content-Type", jsonType)
	_, err := w.Write(append(marshal(value), '\n'))
	return err
}

// marshal is for our own types, all of which have a JSON form.
func marshal(value any) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return text
}

// flush sends the header and what has been written.
func (w *response) flush() error {
	err := w.send(w.held)
	w.held = w.held[:0]
	return err
}

func (w *response) send(p []byte) error {
	w.sending.Lock()
	defer w.sending.Unlock()
	w.begun = true
	for piece := range slices.Chunk(p, heldBytes) { // so that the deadline is for a stall, and not for a large answer
		if w.gone == nil {
			w.gone = w.control.SetWriteDeadline(time.Now().Add(w.limits.stall))
		}
		if w.gone == nil {
			_, w.gone = w.out.Write(piece)
		}
	}
	if w.gone == nil {
		w.gone = w.control.Flush()
	}
	return w.gone
}

// keepAlive sends filler now and then, between two Writes, until stop is called. Proxies then keep a quiet stream
// open, and a client can tell it from a dead one. It begins the answer.
func (w *response) keepAlive(filler string) (stop func()) {
	_ = w.flush() // the next one fails too
	var running sync.WaitGroup
	stopped := make(chan struct{})
	running.Go(func() {
		for ticks := time.Tick(w.limits.keepAlive); ; {
			select {
			case <-stopped:
				return
			case <-ticks:
				_ = w.send([]byte(filler)) // a failed write cancels the request
			}
		}
	})
	return func() {
		close(stopped)
		running.Wait()
	}
}

// finish ends the answer, given what its handler returned.
//
// It is too late for a status once some of the answer has gone. The error then follows on a line of its own, and
// the connection is cut without the ending that HTTP requires, so that no client takes the rows for all of them.
// A stream of events has no end to leave out, and gets an event.
func (w *response) finish(r *request, err error) {
	if err == nil {
		w.end(http.StatusOK)
		return
	}
	if w.gone != nil {
		w.cut(r)
	}
	if cause := r.interruption(); cause != nil && sqlerr.Is(err, sqlerr.QueryCanceled) {
		err = cause
	}
	w.failure = err
	status, body := statusOf(r, err), marshal(errorBody{messageOf(sqlerr.From(err), r.sql)})
	if status == http.StatusInternalServerError {
		slog.Error("a request failed", "path", r.Pattern, "cause", err)
	}
	switch {
	case !w.begun:
		w.Header().Set("Content-Type", jsonType)
		w.held = append(body, '\n')
		if r.body.isPending() {
			w.Header().Set("Connection", "close")
			defer r.body.discard()
		}
		w.end(status)
	case w.Header().Get("Content-Type") == eventsType:
		w.held = appendEvent(w.held, "error", body)
		w.end(status)
	default:
		if w.midLine {
			w.held = append(w.held, '\n')
		}
		w.held = append(append(w.held, body...), '\n')
		w.end(status)
		// A browser throws away what a script has yet to read of a broken transfer, and JSON shows that it is unfinished.
		if !r.isFromScript() || w.Header().Get("Content-Type") != jsonType {
			w.cut(r)
		}
	}
}

// cut breaks the answer off, and does not return. In HTTP/1.0, which proxies still speak, a closed connection is the
// proper ending, so there it takes a reset.
func (w *response) cut(r *request) {
	if !r.ProtoAtLeast(1, 1) {
		if conn, _, err := w.control.Hijack(); err == nil {
			if tcp, ok := conn.(*net.TCPConn); ok {
				_ = tcp.SetLinger(0) // it fails only if the connection is broken already
			}
			_ = conn.Close()
		}
	}
	panic(http.ErrAbortHandler)
}

func (w *response) end(status int) {
	if w.status = status; !w.begun {
		w.Header().Set("Content-Length", strconv.Itoa(len(w.held)))
		w.out.WriteHeader(status)
	}
	_ = w.flush() // there is nobody else to tell
}

// appendEvent appends a server-sent event whose data is one line.
func appendEvent(dst []byte, name string, data []byte) []byte {
	return append(append(append(dst, "event: "+name+"\ndata: "...), data...), "\n\n"...)
}
