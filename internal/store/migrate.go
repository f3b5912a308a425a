package store

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"
	"log/slog"

	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/rivermigrate"
)

//go:embed migrations
var migrations embed.FS

// migrate brings our tables and River's up to date. The caller keeps other servers out meanwhile.
func migrate(ctx context.Context, db *sql.DB, driver jobDriver, dialect goose.Dialect, folder string) error {
	ours, err := schemaOf(db, dialect, folder)
	if err != nil {
		return err
	}
	found, err := ours.GetDBVersion(ctx)
	if err != nil {
		return fmt.Errorf("read the database's schema version: %w", err)
	}
	if err := checkVersion(ours, found); err != nil {
		return err
	}
	rivers, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	// Migrate would pass over a version that it does not know.
	if _, err := rivers.ExistingVersions(ctx); err != nil {
		return fmt.Errorf("read the version of the database's job tables: %w; "+
			"if a newer submit-queue wrote them, run that, or restore a backup from before the upgrade", err)
	}
	if _, err := ours.Up(ctx); err != nil {
		return fmt.Errorf("upgrade the database's schema: %w", err)
	}
	if _, err := rivers.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return fmt.Errorf("upgrade the database's job tables: %w", err)
	}
	return nil
}

func schemaOf(db *sql.DB, dialect goose.Dialect, folder string) (*goose.Provider, error) {
	files, err := fs.Sub(migrations, "migrations/"+folder)
	if err != nil {
		return nil, err
	}
	return goose.NewProvider(dialect, db, files, goose.WithDisableGlobalRegistry(true))
}

// checkVersion refuses a schema that is newer than this build's.
func checkVersion(schema *goose.Provider, found int64) error {
	sources := schema.ListSources()
	if known := sources[len(sources)-1].Version; found > known {
		return fmt.Errorf("the database has schema %d, and this build knows only up to %d; "+
			"run the newer submit-queue that wrote it, or restore a backup from before the upgrade", found, known)
	}
	return nil
}

// schemaVersion fails on a database that was never migrated, where goose would create its table.
func schemaVersion(ctx context.Context, q querier) (version int64, err error) {
	err = q.QueryRowContext(ctx, `SELECT max(version_id) FROM `+goose.DefaultTablename).Scan(&version)
	return version, err
}
