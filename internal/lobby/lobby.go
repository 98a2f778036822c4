// Package lobby bounds a server's open sockets, so that those which say nothing cannot keep others out.
//
// When every place is taken, a new socket gets that of the one which has waited longest. A busy socket is never closed.
// A Lobby is safe for concurrent use.
package lobby

import (
	"container/list"
	"crypto/tls"
	"net"
	"sync"
)

// A Lobby has a fixed number of places.
type Lobby struct {
	mu      sync.Mutex
	places  int
	open    map[net.Conn]*list.Element // the place in waiting, or nil if it is busy
	waiting list.List
}

// New returns an empty lobby.
func New(places int) *Lobby { return &Lobby{places: places, open: map[net.Conn]*list.Element{}} }

// Enter lets a new socket wait. If all places are busy, it closes the socket.
func (l *Lobby) Enter(socket net.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.open[socket] = l.waiting.PushBack(socket)
	if len(l.open) > l.places {
		oldest := l.waiting.Remove(l.waiting.Front()).(net.Conn)
		delete(l.open, oldest)
		if secure, ok := oldest.(*tls.Conn); ok {
			oldest = secure.NetConn() // a farewell could wait for the client
		}
		_ = oldest.Close()
	}
}

// SetBusy says whether a socket is in use, or waits again behind all others.
func (l *Lobby) SetBusy(socket net.Conn, busy bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch place, isOpen := l.open[socket]; {
	case busy && place != nil:
		l.waiting.Remove(place)
		l.open[socket] = nil
	case !busy && place == nil && isOpen:
		l.open[socket] = l.waiting.PushBack(socket)
	}
}

// Leave frees the place of a socket that has been closed.
func (l *Lobby) Leave(socket net.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if place := l.open[socket]; place != nil {
		l.waiting.Remove(place)
	}
	delete(l.open, socket)
}
