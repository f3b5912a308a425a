package access

import (
	"context"
	"crypto/sha256"
	"errors"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/internal/github"
	"github.com/submit-queue/submit-queue/queue"
)

const (
	// maxRoleAge bounds how long access outlives its removal on GitHub, and outageGrace does so
	// while GitHub does not answer.
	maxRoleAge  = time.Minute
	outageGrace = time.Hour
	rolesKept   = 20_000
	// askAgainAfter bounds how long a page says that GitHub is not answering once it is.
	askAgainAfter = 15 * time.Second
	// Where a page can be shown without GitHub's answer, it waits less for one.
	shortPatience = 2 * time.Second
	longPatience  = 15 * time.Second
)

type roleKey struct {
	token [sha256.Size]byte
	repo  queue.RepoID
	name  string
}

// knownRole is GitHub's last answer about one token and one repository.
type knownRole struct {
	role queue.Role
	// asked is later than answered when GitHub has failed to answer since.
	asked, answered time.Time
}

func (k knownRole) unconfirmed() bool { return k.asked.After(k.answered) }

// fresh reports whether GitHub was asked so lately that it need not be again.
func (k knownRole) fresh(now time.Time, resync time.Duration) bool {
	age := now.Sub(k.asked)
	return age < min(resync, maxRoleAge) && (!k.unconfirmed() || age < askAgainAfter)
}

// outlastsOutage reports whether the role holds at a time at which GitHub does not answer. A refusal
// never does: it would tell a private repository from an unknown one.
func (k knownRole) outlastsOutage(now time.Time) bool {
	return k.role >= queue.RoleRead && now.Sub(k.answered) < outageGrace
}

func (g *Guard) role(ctx context.Context, v Viewer, repo queue.Repository) (knownRole, error) {
	if v.token == "" {
		return knownRole{}, nil
	}
	key := roleKey{sha256.Sum256([]byte(v.token)), repo.ID, strings.ToLower(repo.FullName())}
	known, _ := g.roles.Get(key)
	if known.fresh(time.Now(), g.settings.Resync) {
		return known, nil
	}
	remembered, patience := known.outlastsOutage(time.Now()), longPatience
	if remembered || !repo.Private {
		patience = shortPatience
	}
	asking, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	role, err := g.github.User(v.token).Role(asking, repo)
	known.asked = time.Now()
	switch refusal := explain(err); {
	case err == nil, errors.Is(err, github.ErrMoved):
		known.role, known.answered = role, known.asked
	case !errors.Is(refusal, errNoAnswer):
		g.roles.Remove(key)
		return knownRole{}, refusal
	case !remembered:
		return knownRole{}, refusal
	}
	if !known.unconfirmed() || ctx.Err() == nil { // a viewer who hangs up has not shown that GitHub is down
		g.roles.Add(key, known)
	}
	return known, nil
}
