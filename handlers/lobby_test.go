package handlers_test

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"
)

// begin sends the headers of an unsigned request of 24 MB, and so many bytes of its body. It returns
// once the handler is reading, so that requests are as old as the order of the calls says.
func (s *hookServer) begin(sent int) (conn net.Conn, status func() int) {
	s.tb.Helper()
	conn, err := net.Dial("tcp", s.Listener.Addr().String())
	if err != nil {
		s.tb.Fatal(err)
	}
	s.tb.Cleanup(func() { conn.Close() })
	replies := bufio.NewReader(conn)
	status = func() int {
		_ = conn.SetReadDeadline(time.Now().Add(time.Minute))
		reply, err := http.ReadResponse(replies, nil)
		if err != nil {
			s.tb.Fatal(err)
		}
		defer reply.Body.Close()
		return reply.StatusCode
	}
	fmt.Fprintf(conn, "POST /webhook HTTP/1.1\r\nHost: queue\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", 24<<20)
	if got := status(); got != http.StatusContinue {
		s.tb.Fatalf("the headers got %d", got)
	}
	_, _ = conn.Write(make([]byte, sent)) // it may be cut off meanwhile
	return conn, status
}

func TestUnsignedBodiesTakeBoundedMemoryAndKeepNoDeliveryOut(t *testing.T) {
	s := startHookServer(t)
	var answers []func() int
	for range 6 {
		_, status := s.begin(23 << 20)
		answers = append(answers, status)
	}
	// Only two such bodies fit.
	for i, status := range answers[:4] {
		if got := status(); got != http.StatusServiceUnavailable {
			t.Errorf("sender %d got %d, want to be cut off", i, got)
		}
	}
	for id, body := range map[string]string{"small": labeledHook, "largest": labeledHook + strings.Repeat(" ", 25<<20-len(labeledHook))} {
		if got := s.send(s.signed("pull_request", id, body)); !strings.HasPrefix(got, "202 ") {
			t.Errorf("the %s delivery got %q", id, got)
		}
	}
}

func TestSendersOfNothingAreCutOffOldestFirst(t *testing.T) {
	s := startHookServer(t)
	_, oldest := s.begin(0)
	// 64 MB, less two bodies of 23, leaves room for 384 requests of 48 KB.
	s.begin(23 << 20)
	s.begin(23 << 20)
	for range 400 {
		s.begin(0)
	}
	if got := oldest(); got != http.StatusServiceUnavailable {
		t.Errorf("the oldest sender got %d, want to be cut off", got)
	}
	if got := s.send(s.signed("pull_request", "id", labeledHook)); !strings.HasPrefix(got, "202 ") {
		t.Errorf("a delivery got %q", got)
	}
}

func TestABodyThatBreaksOffIsMalformed(t *testing.T) {
	s := startHookServer(t)
	conn, status := s.begin(100)
	if err := conn.(*net.TCPConn).CloseWrite(); err != nil {
		t.Fatal(err)
	}
	if got := status(); got != http.StatusBadRequest {
		t.Errorf("got %d", got)
	}
}
