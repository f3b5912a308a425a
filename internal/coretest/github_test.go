package coretest

import (
	"errors"
	"fmt"
	"slices"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

const bot queue.Login = "submit-queue[bot]"

// GitHub's answers other than success.
var (
	errUnavailable = errors.New("502 Bad Gateway")
	errMoved       = errors.New("it has moved")
	errUnmergeable = errors.New("405 Pull Request is not mergeable")
)

// github is the model of one repository. This file has what the server can ask of it.
type github struct {
	*clock
	audit   *auditor
	ci      *ci
	commits commits

	branches map[queue.Branch]*commit
	pulls    []*pull
	// protection is that of every branch.
	protection queue.Protection
	roles      map[queue.Login]queue.Role
	// members are those of the organization who may only read.
	members map[queue.Login]bool
	// comments are people's, as they now read.
	comments []*comment
	blockers []state.MergeBlocker
	lastID   int

	// findings are what git would find wrong with heads, beyond what the model's own merge can.
	findings map[queue.SHA]queue.Blocker
	// pushRefusal and mergeRefusal, if set, answer each push of a candidate and each call of the merge API.
	pushRefusal  *queue.Blocker
	mergeRefusal error

	// send decides what becomes of a delivery.
	send func(*delivery)
	// weather is met on the way to each call, and on the way back from a write.
	weather func(write bool) error
}

// A delivery is a webhook's event, with what a person meant by it.
type delivery struct {
	state.Event
	words []*word
}

type comment struct {
	state.Event
	reactions int
}

type pull struct {
	queue.PullRequest
	gh      *github
	log     []queue.Activity
	reviews []queue.Review
	vetting queue.Vetting
	// unreadable says that GitHub fails to answer for it alone.
	unreadable bool
	// pushes are oldest first.
	pushes    []state.Push
	firstBase queue.Branch
	// told holds the bot's comments, and keys their hidden markers.
	told, keys []string
}

func newGitHub(c *clock, audit *auditor, first files) *github {
	gh := &github{
		clock: c, audit: audit, commits: commits{}, findings: map[queue.SHA]queue.Blocker{},
		roles: map[queue.Login]queue.Role{
			"admin": queue.RoleAdmin, "reviewer": queue.RoleWrite, "editor": queue.RoleWrite, "writer": queue.RoleWrite,
			"triager": queue.RoleTriage, "outsider": queue.RoleRead,
		},
	}
	gh.ci = newCI(gh)
	gh.branches = map[queue.Branch]*commit{"main": gh.commits.add("root", nil, first)}
	audit.github = gh
	return gh
}

func (gh *github) pull(n queue.Number) *pull { return gh.pulls[n-1] }

func (gh *github) nextID() int {
	gh.lastID++
	return gh.lastID
}

func (gh *github) announce(e state.Event, words ...*word) {
	e.Bot, e.Delivery = state.IsBot(e.Actor), state.DeliveryID(fmt.Sprint(gh.nextID()))
	gh.send(&delivery{e, words})
}

// read is the journey of a call that changes nothing. The caller then looks at the model.
func (gh *github) read() error { return gh.weather(false) }

// write makes a call that may fail before it has any effect, or after.
func (gh *github) write(do func() error) error {
	if err := gh.weather(true); err != nil {
		return err
	}
	refusal := do()
	if err := gh.weather(true); err != nil {
		return err
	}
	return refusal
}

func (gh *github) readPull(n queue.Number) (queue.PullRequest, error) {
	err := gh.read()
	if gh.pull(n).unreadable {
		err = errUnavailable
	}
	return gh.pull(n).PullRequest, err
}

// outcomes gives the state of each pull request that one depends on.
func (gh *github) outcomes(of queue.PullRequest) (states map[queue.Number]queue.PullState) {
	numbers, _ := of.DependsOn()
	if len(numbers) > 0 {
		states = map[queue.Number]queue.PullState{}
	}
	for _, n := range numbers {
		states[n] = ""
		if int(n) <= len(gh.pulls) {
			states[n] = gh.pull(n).State
		}
	}
	return states
}

// readTip gives "" for a branch that does not exist.
func (gh *github) readTip(name queue.Branch) (queue.SHA, error) {
	if err := gh.read(); err != nil || gh.branches[name] == nil {
		return "", err
	}
	gh.audit.sawTip = gh.branches[name]
	return gh.branches[name].sha, nil
}

func (gh *github) pushCandidates(candidates []*state.Candidate) error {
	for _, c := range candidates {
		gh.audit.pushing(c.Queue, gh.commits[c.Commit])
	}
	return gh.write(func() error {
		for _, c := range candidates {
			if gh.branches[c.Branch()] == nil {
				gh.branches[c.Branch()] = gh.commits[c.Commit]
				gh.ci.start(c.Branch(), gh.commits[c.Commit])
			}
		}
		return nil
	})
}

// fastForward is one compare-and-swap.
func (gh *github) fastForward(name queue.Branch, from, to queue.SHA) error {
	gh.audit.fastForwarding(name, gh.commits[from], gh.commits[to])
	return gh.write(func() error {
		if gh.branches[name].sha != from {
			return errMoved
		}
		gh.tell("the queue fast-forwards %s to %s", name, to)
		gh.audit.landed(name, gh.commits[to].steps(gh.commits[from]))
		gh.move(bot, name, gh.commits[to])
		return nil
	})
}

// mergePull is the merge API, which pins the head but not the base.
func (gh *github) mergePull(branch queue.Branch, m queue.Member, method config.Method) (sha queue.SHA, err error) {
	gh.audit.merging(branch, m)
	err = gh.write(func() error {
		p := gh.pull(m.PR)
		if p.Head != m.Head {
			return errMoved
		}
		if gh.mergeRefusal != nil {
			return gh.mergeRefusal
		}
		c, _ := gh.commits.join("merge", gh.branches[p.Base], m, method == config.MethodMerge)
		if c == nil || p.State != queue.PullOpen {
			return errUnmergeable
		}
		gh.tell("the queue merges %s into %s as %s", p, p.Base, c)
		gh.audit.landed(p.Base, []*commit{c})
		sha = c.sha
		p.merged(bot, c)
		gh.move(bot, p.Base, c)
		return nil
	})
	return sha, err
}

// move sets a branch, and marks as merged the pull requests whose heads it now has.
func (gh *github) move(by queue.Login, name queue.Branch, to *commit) {
	gh.branches[name] = to
	gh.announce(state.Event{Kind: state.EventBranchPushed, Actor: by, Base: name, Head: to.sha})
	for _, p := range gh.pulls {
		if p.State == queue.PullOpen && p.Base == name && to.contains(gh.commits[p.Head]) {
			p.merged(by, to)
		}
	}
}

func (p *pull) String() string { return p.Number.String() }

func (p *pull) merged(by queue.Login, as *commit) {
	p.State, p.MergeCommit, p.MergedBy = queue.PullMerged, as.sha, by
	p.changed(state.Event{Kind: state.EventPullChanged, Actor: by})
}

// changed announces a change to the pull request itself.
func (p *pull) changed(e state.Event, words ...*word) {
	p.UpdatedAt = p.gh.second()
	e.PR, e.Head, e.Base, e.At = p.Number, p.Head, p.Base, p.UpdatedAt
	p.gh.announce(e, words...)
}

// setLabel leaves no trace if the label is that way already.
func (p *pull) setLabel(by queue.Login, label string, on bool) {
	if p.HasLabel(label) == on {
		return
	}
	verb, event, activity := "takes off", state.EventUnlabeled, queue.ActivityUnlabeled
	if on {
		verb, event, activity = "puts on", state.EventLabeled, queue.ActivityLabeled
	}
	p.gh.tell("%s: %s %s %s", p, by, verb, label)
	p.Labels = state.WithLabel(p.Labels, label, on)
	p.log = append(p.log, queue.Activity{Kind: activity, By: by, Label: label, At: p.gh.second()})
	p.changed(state.Event{Kind: event, Actor: by, Label: label}, p.gh.audit.labelled(p, by, label, on)...)
}

func (p *pull) post(key, text string) {
	p.gh.tell("%s: the queue says: %s", p, text)
	p.gh.audit.telling(p, key, text)
	p.told, p.keys, p.UpdatedAt = append(p.told, text), append(p.keys, key), p.gh.second()
}

func (gh *github) comment(id queue.CommentID) *comment {
	return gh.comments[slices.IndexFunc(gh.comments, func(c *comment) bool { return c.Comment == id })]
}

// steps gives the commits from an ancestor up to c, oldest first, that each add a pull request.
func (c *commit) steps(tip *commit) []*commit {
	var steps []*commit
	for ; c != nil && !tip.contains(c); c = c.parent {
		if c.adds.PR != 0 {
			steps = append(steps, c)
		}
	}
	slices.Reverse(steps)
	return steps
}
