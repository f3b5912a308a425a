// Package handlers is the server's HTTP: GitHub's webhook, the probes, the API and the dashboard.
package handlers

import (
	"log/slog"
	"net/http"

	"github.com/gorilla/mux"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/store"
)

// Options is what the handlers depend on.
type Options struct {
	Store *store.Store
	// Secrets are the webhook secrets to accept. An empty one accepts nothing.
	Secrets []string
	// Log defaults to slog's default logger.
	Log *slog.Logger
	// OnDelivery, if set, hears of each request to the webhook. The outcome is one of stored,
	// repeated, ignored, unauthorized, too_large, crowded_out, malformed and failed. The event is
	// GitHub's name for it, or "unknown" when the request is not signed, so that strangers cannot
	// invent names.
	OnDelivery func(event, outcome string)

	// Settings and GitHub are for the dashboard and the API.
	Settings config.Server
	GitHub   *github.App
	// Stopping is closed when the server shuts down, which ends the live streams.
	Stopping <-chan struct{}
}

// New returns the handler of every route.
func New(o Options) http.Handler {
	if o.Log == nil {
		o.Log = slog.Default()
	}
	router := mux.NewRouter()
	router.Handle("/webhook", webhook{o, &lobby{}}).Methods(http.MethodPost)
	router.HandleFunc("/healthz", healthy).Methods(http.MethodGet, http.MethodHead)
	router.Handle("/readyz", readiness{o}).Methods(http.MethodGet, http.MethodHead)
	newSite(o).route(router)
	return router
}
