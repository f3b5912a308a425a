package app

import (
	"context"
	"fmt"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/store"
)

type backupCmd struct {
	Storage config.Storage `embed:""`
	File    string         `arg:"" help:"The file to write. It must not exist."`
}

func (c *backupCmd) Run(ctx context.Context, out streams) error {
	if err := c.Storage.Resolve(); err != nil {
		return err
	}
	if err := store.Backup(ctx, c.Storage, c.File); err != nil {
		return err
	}
	_, err := fmt.Fprintf(out.Out, "Backed up %s to %s. The App's credentials are not in it.\n", databaseName(c.Storage), c.File)
	return err
}

type restoreCmd struct {
	Storage config.Storage `embed:""`
	File    string         `arg:"" help:"A file that the backup command wrote, from either kind of database."`
}

func (c *restoreCmd) Run(ctx context.Context, out streams) error {
	if err := c.Storage.Resolve(); err != nil {
		return err
	}
	if err := store.Restore(ctx, c.Storage, c.File); err != nil {
		return err
	}
	_, err := fmt.Fprintf(out.Out, "Restored %s into %s.\n", c.File, databaseName(c.Storage))
	return err
}

// databaseName leaves out the URL, which may hold a password.
func databaseName(storage config.Storage) string {
	if storage.DatabaseURL != "" {
		return "the PostgreSQL database"
	}
	return "the database in " + storage.DataDir
}
