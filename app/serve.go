package app

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/submit-queue/submit-queue/app/internal/server"
	"github.com/submit-queue/submit-queue/config"
)

// shutdownTimeout leaves a landing its 25 seconds, and does not wait for a database that hangs.
const shutdownTimeout = 29 * time.Second

type serveCmd struct {
	Settings config.Server `embed:""`
}

func (c *serveCmd) Run(ctx context.Context, out streams) error {
	if err := c.Settings.Resolve(); err != nil {
		return err
	}
	log, err := newLogger(c.Settings, out.Err)
	if err != nil {
		return err
	}
	slog.SetDefault(log) // or what the mirrors and libraries log would ignore the format and the level
	s, err := server.Start(ctx, server.Options{Settings: c.Settings, Log: log, Version: version()})
	if err != nil {
		return err
	}
	stopped := make(chan error, 1)
	go func() { stopped <- s.Wait() }()
	select {
	case err := <-stopped:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-stopped:
		return err
	case <-time.After(shutdownTimeout):
		return fmt.Errorf("gave up on stopping cleanly after %s; check the database, and the next start resumes the work", shutdownTimeout)
	}
}

func newLogger(settings config.Server, w io.Writer) (*slog.Logger, error) {
	var level slog.Level
	if err := level.UnmarshalText([]byte(settings.LogLevel)); err != nil {
		return nil, err
	}
	options := &slog.HandlerOptions{Level: level}
	if settings.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(w, options)), nil
	}
	return slog.New(slog.NewTextHandler(w, options)), nil
}
