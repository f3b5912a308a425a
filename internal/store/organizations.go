package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// ErrOvertaken says that someone else has stored an organization since it was loaded.
var ErrOvertaken = errors.New("the organization's rules were stored by someone else meanwhile")

// Organization returns the record of an installation's account, which is blank if there is none.
func (s *Store) Organization(ctx context.Context, id queue.InstallationID) (state.Organization, error) {
	o := state.Organization{Installation: id}
	err := s.reader.QueryRowContext(ctx, `SELECT version, record FROM organizations WHERE installation = $1`, id).Scan(&o.Version, document{&o})
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return o, fmt.Errorf("load the organization's rules: %w", err)
	}
	return o, nil
}

// PutOrganization stores the next version of a record, or returns [ErrOvertaken]. No lease guards it,
// since every repository may need it brought up to date. With announce, the same transaction puts
// an event into the inbox of each of the installation's repositories.
func (s *Store) PutOrganization(ctx context.Context, o state.Organization, announce bool) error {
	encoded, err := json.Marshal(o)
	if err != nil {
		return err
	}
	return s.write(ctx, "store the organization's rules", func(tx *tx) error {
		result, err := tx.ExecContext(tx.ctx, `INSERT INTO organizations (installation, version, record) VALUES ($1, $2, $3)
			ON CONFLICT (installation) DO UPDATE SET version = excluded.version, record = excluded.record
			WHERE organizations.version + 1 = excluded.version`, o.Installation, o.Version+1, string(encoded))
		if err != nil {
			return err
		}
		switch written, err := result.RowsAffected(); {
		case err != nil:
			return err
		case written == 0:
			return ErrOvertaken
		case announce:
			return tx.announceOrganization(o.Installation)
		default:
			return nil
		}
	})
}

func (t *tx) announceOrganization(id queue.InstallationID) error {
	served, err := records[queue.Repository](t.ctx, t, `SELECT record FROM repositories WHERE served`)
	if err != nil {
		return err
	}
	payload, err := json.Marshal(state.Event{Kind: state.EventOrganizationChanged})
	if err != nil {
		return err
	}
	var deliveries []Delivery
	for _, r := range served {
		if r.Installation == id {
			deliveries = append(deliveries, Delivery{Lane: LaneQueue, Repo: r.ID, Payload: payload})
		}
	}
	lanes, err := t.lockAll(keysOf(deliveries)...)
	if err != nil {
		return err
	}
	_, err = t.deliver(deliveries, lanes)
	return err
}

// forgetOrganizations deletes the rules of installations of which no repository is left.
func (s *Store) forgetOrganizations(ctx context.Context) error {
	return s.write(ctx, "forget organizations", func(tx *tx) error {
		left, err := records[queue.Repository](tx.ctx, tx, `SELECT record FROM repositories`)
		if err != nil {
			return err
		}
		ids, err := collect(tx.ctx, tx, func(rows *sql.Rows) (id queue.InstallationID, err error) {
			err = rows.Scan(&id)
			return id, err
		}, `SELECT installation FROM organizations`)
		for _, id := range ids {
			if err == nil && !slices.ContainsFunc(left, func(r *queue.Repository) bool { return r.Installation == id }) {
				err = tx.exec(`DELETE FROM organizations WHERE installation = $1`, id)
			}
		}
		return err
	})
}
