// Package server wires the parts of "submit-queue serve" together.
package server

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/handlers"
	"github.com/submit-queue/submit-queue/internal/cherrypick"
	"github.com/submit-queue/submit-queue/internal/git"
	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/internal/metrics"
	"github.com/submit-queue/submit-queue/internal/notify"
	"github.com/submit-queue/submit-queue/internal/publish"
	"github.com/submit-queue/submit-queue/internal/reconcile"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/internal/store"
	"github.com/submit-queue/submit-queue/queue"
)

// Options are what a server runs with.
type Options struct {
	// Settings must have been resolved.
	Settings config.Server
	Log      *slog.Logger
	// Version names the build, for the metrics.
	Version string
	// Listener, if set, is served instead of Settings.Listen.
	Listener net.Listener
	// Observe, if set, hears of each moment of history. It must not block.
	Observe func(queue.Repository, state.Moment)
}

// Server is a running server.
type Server struct {
	// Addr is where it listens, and MetricsAddr where it serves the metrics, if it does.
	Addr, MetricsAddr net.Addr
	Store             *store.Store

	running *errgroup.Group
	cleanup []func() error
}

// Start opens the store, listens and sets to work, until ctx ends.
func Start(ctx context.Context, o Options) (_ *Server, err error) {
	s := &Server{}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.close())
		}
	}()
	if err := git.CheckVersion(ctx); err != nil {
		return nil, err
	}
	settings := o.Settings
	meter := metrics.New(o.Version)
	app, err := github.NewApp(github.Options{
		URL: settings.GitHubURL, AppID: queue.AppID(settings.AppID), PrivateKey: []byte(settings.PrivateKey), ReadOnly: settings.DryRun,
		WritesPerMinute: settings.WritesPerMinute, Observe: meter.Call,
	})
	if err != nil {
		return nil, err
	}
	if settings.DryRun {
		// What a dry run only pretends to have done must never reach the real records, nor the chat.
		scratch, err := os.MkdirTemp("", "submit-queue-dry-run-")
		if err != nil {
			return nil, err
		}
		settings.Storage, settings.NotifyURL, settings.NotifyWebhooks = config.Storage{DataDir: scratch}, "", ""
		s.cleanup = append(s.cleanup, func() error { return os.RemoveAll(scratch) })
	}
	webhooks, err := settings.Webhooks()
	if err != nil {
		return nil, err
	}
	if s.Store, err = store.Open(ctx, settings.Storage, o.Log); err != nil {
		return nil, err
	}
	s.cleanup = append(s.cleanup, s.Store.Close)
	if err := reconcile.NoteFirstStart(ctx, s.Store); err != nil {
		return nil, err
	}
	listener := o.Listener
	if listener == nil {
		if listener, err = net.Listen("tcp", settings.Listen); err != nil {
			return nil, fmt.Errorf("%w; set SUBMIT_QUEUE_LISTEN to a free address", err)
		}
	}
	s.Addr = listener.Addr()
	var metricsListener net.Listener
	if settings.MetricsListen != "" {
		if metricsListener, err = net.Listen("tcp", settings.MetricsListen); err != nil {
			return nil, errors.Join(fmt.Errorf("%w; set SUBMIT_QUEUE_METRICS_LISTEN to a free address", err), listener.Close())
		}
		s.MetricsAddr = metricsListener.Addr()
	}

	notifier := notify.New(notify.Options{
		URL: settings.NotifyURL, Webhooks: webhooks, PublicURL: settings.PublicURL, Store: s.Store, Log: o.Log, Observe: meter.Announcement,
	})
	observe := func(repo queue.Repository, m state.Moment) {
		meter.Moment(repo, m)
		notifier.Wake(repo.ID)
		if o.Observe != nil {
			o.Observe(repo, m)
		}
	}
	mirrors := git.NewMirrors(filepath.Join(settings.DataDir, "mirrors"))
	reconciler := reconcile.New(reconcile.Options{
		Settings: settings, Store: s.Store, GitHub: app, Log: o.Log, Observe: observe,
		Mirrors: mirrors,
	})

	s.running, ctx = errgroup.WithContext(ctx)
	routes := handlers.New(handlers.Options{
		Store: s.Store, Secrets: []string{settings.WebhookSecret, settings.OldSecret}, Log: o.Log, OnDelivery: meter.Delivery,
		Settings: settings, GitHub: app, Stopping: ctx.Done(),
	})
	s.running.Go(func() error { return serveHTTP(ctx, listener, routes, o.Log) })
	if metricsListener != nil {
		s.running.Go(func() error { return serveHTTP(ctx, metricsListener, meter.Handler(s.Store, o.Log), o.Log) })
	}
	s.running.Go(func() error {
		notifier.Run(ctx)
		return nil
	})
	if settings.WritesPerMinute > 0 {
		sharer := sharer{id: rand.Text(), store: s.Store, app: app, log: o.Log}
		sharer.share(ctx, 3*shareEvery) // before the first write
		s.running.Go(func() error { sharer.run(ctx); return nil })
	}
	s.running.Go(func() error { reconciler.PruneMirrors(ctx); return nil })
	s.running.Go(func() error {
		return s.Store.Work(ctx, settings.Resync, map[store.Lane]store.Worker{
			store.LaneApp:   reconciler.App,
			store.LaneQueue: reconciler.Repository,
			store.LanePicks: cherrypick.Worker{GitHub: app, Mirrors: mirrors, Log: o.Log, DryRun: settings.DryRun}.Repository,
			store.LanePublish: publish.Worker{
				Store: s.Store, GitHub: app, Mirrors: mirrors, Log: o.Log, Resync: settings.Resync, DryRun: settings.DryRun,
			}.Repository,
			notify.Lane: notifier.Repository,
		})
	})
	o.Log.Info("listening", "address", s.Addr.String(), "github", settings.GitHubURL, "dry_run", settings.DryRun)
	return s, nil
}

// Wait returns once the server has stopped and let go of everything.
func (s *Server) Wait() error {
	err := s.running.Wait()
	return errors.Join(err, s.close())
}

func (s *Server) close() error {
	var errs []error
	for i := len(s.cleanup) - 1; i >= 0; i-- {
		errs = append(errs, s.cleanup[i]())
	}
	s.cleanup = nil
	return errors.Join(errs...)
}

// serveHTTP serves until ctx ends, and then gives the requests in progress a moment to finish.
func serveHTTP(ctx context.Context, listener net.Listener, handler http.Handler, log *slog.Logger) error {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		WriteTimeout:      time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10, // a stranger can make us hold this much on each connection
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	if server.Shutdown(grace) != nil {
		return server.Close()
	}
	return nil
}
