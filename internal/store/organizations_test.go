package store

import (
	"errors"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/state"
)

func TestAnOrganizationIsStoredOnlyOverTheVersionThatWasLoaded(t *testing.T) {
	onBoth(t, func(t *testing.T, storage config.Storage) {
		ctx, s := t.Context(), open(t, storage)
		s.serve(widgets)
		elsewhere := repo(gadgets)
		elsewhere.Installation++
		ok(t, s.PutRepository(ctx, elsewhere, true))
		id := repo(widgets).Installation

		for version, text := range []string{"slots: 1", "slots: 2"} {
			o, err := s.Organization(ctx, id)
			ok(t, err)
			late := o
			o.Rules.Text = []byte(text)
			ok(t, s.PutOrganization(ctx, o, true))
			if err := s.PutOrganization(ctx, late, true); !errors.Is(err, ErrOvertaken) {
				t.Errorf("a late write gives %v", err)
			}
			want(t, state.Organization{Installation: id, Version: int64(version + 1), Rules: o.Rules})(s.Organization(ctx, id))
		}
		want(t, 2)(s.count(`events WHERE repo_id = $1`, widgets), nil)
		want(t, 0)(s.count(`events WHERE repo_id = $1`, gadgets), nil)

		later := time.Now().Add(time.Hour)
		ok(t, s.Prune(ctx, later))
		want(t, 1)(s.count(`organizations`), nil)
		ok(t, s.PutRepository(ctx, repo(widgets), false))
		ok(t, s.Prune(ctx, later))
		want(t, 0)(s.count(`organizations`), nil)
	})
}
