package handlers

import (
	"container/list"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"
)

const (
	// lobbyBytes leaves room for two of the largest deliveries at once.
	lobbyBytes = 64 << 20
	// requestBytes stands for a request's buffers and goroutine, so that one with no body counts too.
	requestBytes = 32 << 10
	// chunkBytes is how much of a body is read at a time.
	chunkBytes = 16 << 10
)

var errCrowdedOut = errors.New("too many bodies are arriving at once, and this one had been at it the longest")

// lobby holds the bodies that are still arriving, and bounds their memory. A signature can be
// checked only after the last byte, so until then GitHub and a stranger look the same.
//
// When it is full, the request that came first is cut off. Turning away the newest would let a few
// slow senders keep GitHub out; this way, a delivery is lost only if the whole lobby fills while
// that delivery arrives.
type lobby struct {
	mu     sync.Mutex
	bytes  int
	guests list.List // of *guest, oldest first
}

// guest is a request in the lobby.
type guest struct {
	bytes int
	// place is nil once it has left.
	place *list.Element
	// interrupt ends a read of its body that is under way.
	interrupt func()
}

// read returns a request's body, in chunks so that no large one is copied as it grows.
func (l *lobby) read(w http.ResponseWriter, body io.Reader) ([][]byte, error) {
	g := l.enter(func() { _ = http.NewResponseController(w).SetReadDeadline(time.Now()) })
	var chunks [][]byte
	var err error
	for err == nil && l.grow(g, chunkBytes) {
		var chunk []byte
		chunk, err = readChunk(body)
		chunks = append(chunks, chunk)
	}
	switch stayed := l.leave(g); {
	case errors.Is(err, io.EOF):
		return chunks, nil
	case stayed:
		return nil, err
	default:
		return nil, errCrowdedOut
	}
}

// readChunk fills a chunk. Unlike io.ReadFull, it tells a body's end from one that was cut short.
func readChunk(r io.Reader) (chunk []byte, err error) {
	chunk = make([]byte, 0, chunkBytes)
	for len(chunk) < chunkBytes && err == nil {
		var n int
		n, err = r.Read(chunk[len(chunk):chunkBytes])
		chunk = chunk[:len(chunk)+n]
	}
	return chunk, err
}

func (l *lobby) enter(interrupt func()) *guest {
	l.mu.Lock()
	defer l.mu.Unlock()
	g := &guest{bytes: requestBytes, interrupt: interrupt}
	g.place = l.guests.PushBack(g)
	l.bytes += g.bytes
	return g
}

// grow makes room for more of a guest's body. It returns false once that guest has been cut off.
func (l *lobby) grow(g *guest, bytes int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if g.place == nil {
		return false
	}
	g.bytes += bytes
	l.bytes += bytes
	for l.bytes > lobbyBytes {
		oldest := l.guests.Front().Value.(*guest)
		oldest.interrupt()
		l.remove(oldest)
	}
	return g.place != nil
}

// leave returns false if the guest had been cut off.
func (l *lobby) leave(g *guest) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if g.place == nil {
		return false
	}
	l.remove(g)
	return true
}

func (l *lobby) remove(g *guest) {
	l.guests.Remove(g.place)
	l.bytes -= g.bytes
	g.place = nil
}
