package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"
)

// SessionID identifies a browser's sign-in.
type SessionID string

// PutSession stores a session, and clears away those that have expired.
func (s *Store) PutSession(ctx context.Context, id SessionID, sealed []byte, expires time.Time) error {
	return s.write(ctx, "store a session", func(tx *tx) error {
		if err := tx.exec(`DELETE FROM sessions WHERE expires_at <= $1`, millis(time.Now())); err != nil {
			return err
		}
		return tx.exec(`INSERT INTO sessions (id, expires_at, sealed) VALUES ($1, $2, $3)`, id, millis(expires), sealed)
	})
}

// Session returns what was stored for a session, or nil if it has ended.
func (s *Store) Session(ctx context.Context, id SessionID) ([]byte, error) {
	var sealed []byte
	err := s.reader.QueryRowContext(ctx, `SELECT sealed FROM sessions WHERE id = $1 AND expires_at > $2`, id, millis(time.Now())).Scan(&sealed)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return nil, fmt.Errorf("read a session: %w", err)
	}
	return sealed, nil
}

// EndSession deletes a session, if there is one.
func (s *Store) EndSession(ctx context.Context, id SessionID) error {
	return s.write(ctx, "end a session", func(tx *tx) error { return tx.exec(`DELETE FROM sessions WHERE id = $1`, id) })
}
