package handlers

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"time"

	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/store"
)

const (
	// maxDelivery is the most that GitHub sends.
	maxDelivery = 25 << 20
	// maxHeader bounds a delivery's id and its event's name. GitHub's ids have 36 characters.
	maxHeader = 200
	// storeTimeout leaves time to answer within the ten seconds that GitHub waits.
	storeTimeout = 8 * time.Second
)

// deliveryOutcome is what became of a request to the webhook.
type deliveryOutcome struct {
	name   string
	status int
	level  slog.Level
}

var (
	deliveryStored       = deliveryOutcome{"stored", http.StatusAccepted, slog.LevelDebug}
	deliveryRepeated     = deliveryOutcome{"repeated", http.StatusOK, slog.LevelDebug}
	deliveryIgnored      = deliveryOutcome{"ignored", http.StatusOK, slog.LevelDebug}
	deliveryMalformed    = deliveryOutcome{"malformed", http.StatusBadRequest, slog.LevelWarn}
	deliveryUnauthorized = deliveryOutcome{"unauthorized", http.StatusUnauthorized, slog.LevelWarn}
	deliveryTooLarge     = deliveryOutcome{"too_large", http.StatusRequestEntityTooLarge, slog.LevelWarn}
	deliveryCrowdedOut   = deliveryOutcome{"crowded_out", http.StatusServiceUnavailable, slog.LevelWarn}
	deliveryFailed       = deliveryOutcome{"failed", http.StatusServiceUnavailable, slog.LevelError}
)

var (
	errTooLarge  = errors.New("the body is over 25 MB")
	errSignature = errors.New("X-Hub-Signature-256 is missing or wrong; the App's webhook secret must equal SUBMIT_QUEUE_WEBHOOK_SECRET")
)

// webhook verifies a delivery, stores it and answers. It never calls GitHub.
type webhook struct {
	Options
	lobby *lobby
}

func (h webhook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	event, id := "unknown", r.Header.Get("X-GitHub-Delivery")
	body, outcome, err := h.verify(w, r)
	if err == nil {
		event = r.Header.Get("X-GitHub-Event")
		outcome, err = h.receive(r.Context(), event, store.DeliveryID(id), body)
	}

	line := outcome.name
	attrs := []slog.Attr{slog.String("delivery", clipHeader(id)), slog.String("event", clipHeader(event)), slog.String("outcome", outcome.name)}
	if err != nil {
		line, attrs = err.Error(), append(attrs, slog.Any("error", err))
	}
	if outcome == deliveryFailed {
		line = "the delivery could not be stored; the server's log says why"
	}
	h.Log.LogAttrs(r.Context(), outcome.level, "delivery", attrs...)
	if h.OnDelivery != nil {
		h.OnDelivery(clipHeader(event), outcome.name)
	}
	answer(w, outcome.status, line)
}

// verify returns the request's body if it is signed. The outcome goes with an error.
func (h webhook) verify(w http.ResponseWriter, r *http.Request) ([]byte, deliveryOutcome, error) {
	if r.ContentLength > maxDelivery {
		return nil, deliveryTooLarge, errTooLarge
	}
	verifier := github.NewVerifier(h.Secrets...)
	chunks, err := h.lobby.read(w, io.TeeReader(http.MaxBytesReader(w, r.Body, maxDelivery), verifier))
	switch {
	case errors.As(err, new(*http.MaxBytesError)):
		return nil, deliveryTooLarge, errTooLarge
	case errors.Is(err, errCrowdedOut):
		return nil, deliveryCrowdedOut, err
	case err != nil:
		return nil, deliveryMalformed, fmt.Errorf("read the body: %w", err)
	case !verifier.Signed(r.Header.Get("X-Hub-Signature-256")):
		return nil, deliveryUnauthorized, errSignature
	default:
		return bytes.Join(chunks, nil), deliveryOutcome{}, nil
	}
}

// receive stores what we keep of a signed delivery.
func (h webhook) receive(ctx context.Context, name string, id store.DeliveryID, body []byte) (deliveryOutcome, error) {
	if name == "" || len(name) > maxHeader {
		return deliveryMalformed, errors.New("X-GitHub-Event must name the event; a proxy has to pass it on")
	}
	event, useful, err := github.ParseEvent(name, body)
	if err != nil {
		return deliveryMalformed, err
	}
	if !useful {
		return deliveryIgnored, nil
	}
	if id == "" || len(id) > maxHeader {
		return deliveryMalformed, errors.New("X-GitHub-Delivery must hold the delivery's id; a proxy has to pass it on")
	}
	payload, err := json.Marshal(event)
	if err != nil {
		return deliveryMalformed, err
	}
	delivery := store.Delivery{ID: id, Lane: store.LaneQueue, Repo: event.Repository.ID, Payload: payload}
	// An event about a whole account names no repository.
	if event.Kind == state.EventInstallationChanged || delivery.Repo == 0 {
		delivery.Lane, delivery.Repo = store.LaneApp, 0
	}
	// GitHub does not send a delivery again, so one whose sender has gone is still worth storing.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	switch stored, err := h.Store.Receive(ctx, delivery); {
	case err != nil:
		return deliveryFailed, err
	case stored == 0:
		return deliveryRepeated, nil
	default:
		return deliveryStored, nil
	}
}

func clipHeader(value string) string { return value[:min(len(value), maxHeader)] }
