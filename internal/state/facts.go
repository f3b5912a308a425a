package state

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/queue"
)

// Facts are what one pass knows beside the records. Roles and logs cost a call each and are seldom
// needed, so a decision that lacks one returns a [Need], and is made again once it has been read.
type Facts struct {
	// App and Bot are who we are to GitHub.
	App queue.AppID
	Bot queue.Login
	// Resync says that this pass also looks for changes whose deliveries were lost.
	Resync bool
	// Period is the time between two resyncs.
	Period time.Duration
	// DeliveryGrace is how long to wait for a delivery that could settle a doubt.
	DeliveryGrace time.Duration
	// GitHubGrace is how long GitHub may lag or fail before we say so.
	GitHubGrace time.Duration

	Roles map[queue.Login]queue.Role
	// Insiders says of people whether they are collaborators, or members of the organization.
	Insiders map[queue.Login]bool
	// Logs hold GitHub's log of each pull request's labels, force-pushes and retargets.
	Logs map[queue.Number][]queue.Activity
	// Pushes hold GitHub's record of the latest pushes to each branch, newest first.
	Pushes map[queue.Branch][]Push
	// Read holds when this pass last read each pull request.
	Read map[queue.Number]time.Time
}

// Push is one move of a branch. Before is empty at its creation, and After at its deletion.
type Push struct {
	By            queue.Login
	Before, After queue.SHA
}

// NewFacts returns the facts at the start of a pass, given the period of resyncs.
func NewFacts(app queue.AppID, bot queue.Login, period time.Duration, resync bool) *Facts {
	return &Facts{
		App: app, Bot: bot, Resync: resync, Period: period,
		DeliveryGrace: min(5*time.Second, 2*period), GitHubGrace: min(2*time.Minute, 3*period),
		Roles: map[queue.Login]queue.Role{}, Logs: map[queue.Number][]queue.Activity{}, Read: map[queue.Number]time.Time{},
		Pushes: map[queue.Branch][]Push{}, Insiders: map[queue.Login]bool{},
	}
}

// Need names the one fact that a decision lacks.
type Need struct {
	Role    queue.Login
	Insider queue.Login
	Log     queue.Number
	Pushes  queue.Branch
}

func (n Need) Error() string {
	if n.Role != "" {
		return fmt.Sprintf("the role of %s has not been read", n.Role)
	}
	if n.Insider != "" {
		return fmt.Sprintf("the membership of %s has not been read", n.Insider)
	}
	if n.Pushes != "" {
		return fmt.Sprintf("the pushes to %s have not been read", n.Pushes)
	}
	return fmt.Sprintf("the log of %s has not been read", n.Log)
}

// IsBot reports whether a login is an App's.
func IsBot(login queue.Login) bool { return strings.HasSuffix(string(login), "[bot]") }

// IgnoresBot reports whether a login is that of a bot that the rules do not trust.
func IgnoresBot(rules config.Rules, login queue.Login) bool {
	return IsBot(login) && !rules.Commands.TrustsBot(string(login))
}

// Role gives someone's access. A bot has what the rules give it.
func (f *Facts) Role(rules config.Rules, login queue.Login) (queue.Role, error) {
	role, read := f.Roles[login]
	switch {
	case IgnoresBot(rules, login):
		return queue.RoleNone, nil
	case IsBot(login):
		return queue.RoleWrite, nil
	case !read && login != "": // a deleted account has no login, and no role
		return queue.RoleNone, Need{Role: login}
	default:
		return role, nil
	}
}

// Insider reports whether a person is a collaborator, or a member of the organization. Their role
// does not tell, since everyone may read a public repository.
func (f *Facts) Insider(login queue.Login) (bool, error) {
	insider, read := f.Insiders[login]
	switch {
	case IsBot(login):
		return false, nil
	case f.Roles[login] > queue.RoleRead:
		return true, nil
	case !read:
		return false, Need{Insider: login}
	default:
		return insider, nil
	}
}

// Log gives GitHub's log of a pull request.
func (f *Facts) Log(n queue.Number) ([]queue.Activity, error) {
	log, read := f.Logs[n]
	if !read {
		return nil, Need{Log: n}
	}
	return log, nil
}

// PushesTo gives GitHub's record of the latest pushes to a branch, newest first.
func (f *Facts) PushesTo(branch queue.Branch) ([]Push, error) {
	pushes, read := f.Pushes[branch]
	if !read {
		return nil, Need{Pushes: branch}
	}
	return pushes, nil
}

// LastLabelling gives the last time that a label was put on or taken off, or the zero Activity.
func (f *Facts) LastLabelling(n queue.Number, label string) (queue.Activity, error) {
	log, err := f.Log(n)
	for _, a := range slices.Backward(log) {
		if strings.EqualFold(a.Label, label) {
			return a, nil
		}
	}
	return queue.Activity{}, err
}

// HasRead reports whether this pass has had news of a pull request from GitHub.
func (f *Facts) HasRead(n queue.Number) bool { return !f.Read[n].IsZero() }
