package handlers_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/handlers"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/queue"
)

const (
	intakeConnections  = 32
	intakeRepositories = 10
	// intakeTurn is how many deliveries each handler takes before the other has its turn, so that
	// both meet the same noise.
	intakeTurn = 2000
)

// BenchmarkIntake compares the webhook with a handler that only verifies the signature. Workers
// consume the events meanwhile, and must find every one.
func BenchmarkIntake(b *testing.B) {
	db := openHookStore(b)
	deliveries := intakeDeliveries(b, db)
	consumed := consumeEvents(b, db)
	webhook := httptest.NewServer(handlers.New(handlers.Options{Store: db, Secrets: []string{hookSecret}}))
	defer webhook.Close()
	verifier := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := make([]byte, r.ContentLength)
		verifier := github.NewVerifier(hookSecret)
		if _, err := io.ReadFull(io.TeeReader(r.Body, verifier), body); err == nil && verifier.Signed(r.Header.Get("X-Hub-Signature-256")) {
			w.WriteHeader(http.StatusAccepted)
		}
	}))
	defer verifier.Close()

	var ours, baseline intakeLoad
	for b.Loop() {
		baseline.send(b, verifier, deliveries)
		ours.send(b, webhook, deliveries)
		for deadline := time.Now().Add(time.Minute); consumed.Load() != int64(len(ours.latencies)); time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				b.Fatalf("%d deliveries were answered and %d consumed", len(ours.latencies), consumed.Load())
			}
		}
	}
	slices.Sort(ours.latencies)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(len(deliveries[0].body)), "body-bytes")
	b.ReportMetric(ours.rate(), "stored/s")
	b.ReportMetric(baseline.rate(), "verified/s")
	b.ReportMetric(ours.rate()/baseline.rate(), "ratio")
	b.ReportMetric(ours.latencies[len(ours.latencies)*99/100].Seconds()*1000, "p99-ms")
}

type signedBody struct{ body, signature string }

// intakeDeliveries returns GitHub's example of a labelled pull request, for each of several served repositories.
func intakeDeliveries(b *testing.B, db *store.Store) (deliveries []signedBody) {
	published := publishedHooks(b)
	examples := published[slices.IndexFunc(published, func(e hookExamples) bool { return e.Name == "pull_request" })].Examples
	labeled := examples[slices.IndexFunc(examples, func(e json.RawMessage) bool { return bytes.Contains(e, []byte(`"labeled"`)) })]
	var payload map[string]any
	if err := json.Unmarshal(labeled, &payload); err != nil {
		b.Fatal(err)
	}
	for id := queue.RepoID(1); id <= intakeRepositories; id++ {
		if err := db.PutRepository(b.Context(), queue.Repository{ID: id}, true); err != nil {
			b.Fatal(err)
		}
		payload["repository"].(map[string]any)["id"] = id
		body, err := json.Marshal(payload)
		if err != nil {
			b.Fatal(err)
		}
		deliveries = append(deliveries, signedBody{string(body), signHook(hookSecret, string(body))})
	}
	return deliveries
}

// consumeEvents works the queue lanes until the benchmark ends, and counts their events.
func consumeEvents(b *testing.B, db *store.Store) *atomic.Int64 {
	consumed := new(atomic.Int64)
	worker := func(ctx context.Context, l *store.Lease) (time.Time, error) {
		events, err := l.Events(ctx)
		if err != nil {
			return time.Time{}, err
		}
		var change store.Edits
		for _, e := range events {
			change.Consumed = append(change.Consumed, e.ID)
		}
		if err = l.Save(ctx, change); err == nil {
			consumed.Add(int64(len(events)))
		}
		return time.Time{}, err
	}
	var working sync.WaitGroup
	working.Go(func() {
		if err := db.Work(b.Context(), time.Minute, map[store.Lane]store.Worker{store.LaneQueue: worker}); err != nil {
			b.Error(err)
		}
	})
	b.Cleanup(working.Wait)
	return consumed
}

// intakeLoad is all the turns of one handler.
type intakeLoad struct {
	elapsed   time.Duration
	latencies []time.Duration
}

func (l *intakeLoad) rate() float64 { return float64(len(l.latencies)) / l.elapsed.Seconds() }

func (l *intakeLoad) send(b *testing.B, server *httptest.Server, deliveries []signedBody) {
	client := server.Client()
	client.Transport.(*http.Transport).MaxIdleConnsPerHost = intakeConnections
	latencies := make([]time.Duration, intakeTurn)
	var taken atomic.Int64
	var senders sync.WaitGroup
	began := time.Now()
	for range intakeConnections {
		senders.Go(func() {
			for i := int(taken.Add(1)) - 1; i < intakeTurn; i = int(taken.Add(1)) - 1 {
				d, sent := deliveries[i%len(deliveries)], time.Now()
				response, err := client.Do(hookRequest(server.URL, "pull_request", rand.Text(), d.signature, d.body))
				if err != nil {
					b.Error(err)
					return
				}
				_, _ = io.Copy(io.Discard, response.Body)
				response.Body.Close()
				if latencies[i] = time.Since(sent); response.StatusCode != http.StatusAccepted {
					b.Error(response.Status)
				}
			}
		})
	}
	senders.Wait()
	l.elapsed += time.Since(began)
	l.latencies = append(l.latencies, latencies...)
}
