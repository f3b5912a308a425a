package client

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/submit-queue/submit-queue/internal/view"
)

var widgets = view.Repository{Owner: "acme", Name: "widgets"}

// local answers every request from a handler, whatever its address, with no network.
type local struct{ http.HandlerFunc }

func (l local) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	l.ServeHTTP(w, r)
	return w.Result(), nil
}

func served(t *testing.T, server string, handler http.HandlerFunc) *Client {
	t.Helper()
	c, err := New(server, "secret", widgets)
	if err != nil {
		t.Fatal(err)
	}
	c.http.Transport = local{handler}
	return c
}

func TestATokenTravelsOnlyOverHTTPSOrWithinThisMachine(t *testing.T) {
	for server, want := range map[string]bool{
		"https://queue.example": true, "http://localhost:8080": true, "http://127.0.0.1": true, "http://[::1]:8080": true,
		"http://queue.example": false, "HTTP://queue.example": false, "http://localhost.example": false, "http://192.0.2.1": false,
	} {
		sent := false
		_, err := served(t, server, func(w http.ResponseWriter, r *http.Request) {
			sent = r.Header.Get("Authorization") != ""
			http.Error(w, `{"message": "No."}`, http.StatusNotFound)
		}).Pull(t.Context(), 1)
		if explained := strings.Contains(err.Error(), "plain HTTP"); sent != want || explained == want {
			t.Errorf("%s: sent: %v; %v", server, sent, err)
		}
	}
}

func TestARedirectIsReportedAndNotFollowed(t *testing.T) {
	calls := 0
	_, err := served(t, "https://queue.example", func(w http.ResponseWriter, r *http.Request) {
		calls++
		http.Redirect(w, r, "http://queue.example/", http.StatusFound)
	}).Pull(t.Context(), 1)
	if calls != 1 || err == nil || !strings.Contains(err.Error(), "redirects to http://queue.example") {
		t.Errorf("after %d calls: %v", calls, err)
	}
}

func TestAQueueIsReadToItsLastPage(t *testing.T) {
	q, err := served(t, "https://queue.example", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, map[string]string{
			"":  `{"entries": [{"number": 1}], "next_page": 2}`,
			"2": `{"entries": [{"number": 2}], "not_ready": [{"number": 3}]}`,
		}[r.URL.Query().Get("page")])
	}).Queue(t.Context(), "")
	if err != nil || len(q.Entries) != 2 || len(q.Waiting) != 1 || q.NextPage != 0 {
		t.Errorf("got %+v, %v", q, err)
	}
}
