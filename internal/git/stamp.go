package git

import (
	"context"
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

// Account is whoever makes our commits on a host.
type Account interface {
	Committer(context.Context) (name, email string, err error)
}

// StampOf returns the stamp of a commit that the account makes at a given time.
func StampOf(ctx context.Context, account Account, when time.Time) (Stamp, error) {
	name, email, err := account.Committer(ctx)
	return Stamp{Name: name, Email: email, When: when}, err
}

// CommittedBy lists, newest first, the commits since base on tip's first-parent line that have
// this committer's name, whatever the address.
func (m *Mirror) CommittedBy(ctx context.Context, name string, base, tip queue.SHA) ([]Commit, error) {
	return with(ctx, m, []queue.SHA{base, tip}, func() ([]Commit, error) {
		return m.log(ctx, "--first-parent", "--fixed-strings", "--committer="+name+" <", "^"+string(base), string(tip))
	})
}
