package app

import (
	"context"
	"io"
	"log/slog"

	"github.com/submit-queue/submit-queue/app/internal/server"
	"github.com/submit-queue/submit-queue/config"
)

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
	s, err := server.Start(ctx, server.Options{Settings: c.Settings, Log: log})
	if err != nil {
		return err
	}
	return s.Wait()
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
