package store

import (
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/config"
)

func TestAReplicasNoteOutlivesItByAnHour(t *testing.T) {
	onBoth(t, func(t *testing.T, storage config.Storage) {
		ctx, s := t.Context(), open(t, storage)
		for _, tc := range []struct {
			live time.Duration
			want []Replica
		}{
			{time.Minute, []Replica{{Note: []byte("a"), Live: true}}},
			{0, []Replica{{Note: []byte("a")}}},
			{-noteLife - time.Second, nil},
		} {
			_, err := s.Announce(ctx, "a", []byte("a"), tc.live)
			ok(t, err)
			want(t, tc.want)(s.Announce(ctx, "b", []byte("b"), time.Minute))
		}
	})
}
