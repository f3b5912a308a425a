package view

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// Queue is all that is happening on one branch.
type Queue struct {
	Repository Repository `json:"repository"`
	Summary
	// Now is the server's time, against which the other times are to be read.
	Now     time.Time        `json:"now"`
	Tip     queue.SHA        `json:"tip,omitempty"`
	Slots   int              `json:"slots"`
	Freeze  *queue.Freeze    `json:"freeze,omitempty"`
	Banners []message.Reason `json:"banners"`
	// Candidates are those in flight, parents first.
	Candidates []Run `json:"candidates"`
	// Entries are the queued pull requests in order, and Waiting the other open ones, nearest to
	// ready first. A page cuts both lists.
	Entries  []Entry `json:"entries"`
	Waiting  []Entry `json:"not_ready"`
	NextPage int     `json:"next_page,omitempty"`
	// Landed are the last few merges.
	Landed []Event `json:"recently_merged"`
}

// Entry is a pull request and where it stands.
type Entry struct {
	Number queue.Number `json:"number"`
	Title  string       `json:"title"`
	Author queue.Login  `json:"author"`
	URL    string       `json:"url"`
	Head   queue.SHA    `json:"head"`
	Stage  state.Stage  `json:"state"`
	// Headline and Reasons are those of its Status.
	Headline string           `json:"headline"`
	Reasons  []message.Reason `json:"reasons"`
	// The rest is set while it is queued. It has no estimate while it waits for a person.
	Position int       `json:"position,omitempty"`
	Priority string    `json:"priority,omitempty"`
	Since    time.Time `json:"queued_at,omitzero"`
	Estimate time.Time `json:"estimated_merge_at,omitzero"`
}

var priorityNames = map[queue.Priority]string{
	queue.PriorityLow: "low", queue.PriorityNormal: "normal", queue.PriorityHigh: "high", queue.PriorityCritical: "critical",
}

const recentMerges = 5

// Queue describes a branch's queue.
func (s *Source) Queue(ctx context.Context, branch queue.Branch, page Page) (Queue, error) {
	l, err := s.lineup(ctx, branch)
	if err != nil {
		return Queue{}, err
	}
	waiting, open := l.waiting()
	q := Queue{
		Repository: s.Repository(), Now: s.now, Tip: l.record.Tip, Slots: l.snapshot.Slots, Freeze: l.record.Frozen,
		Banners: s.Banners(branch), Candidates: l.runs(), Entries: []Entry{}, Waiting: []Entry{},
		NextPage: page.Next(max(len(l.order), len(waiting))),
	}
	from, to := page.Bounds(len(l.order))
	for _, e := range l.order[from:to] {
		q.Entries = append(q.Entries, l.entry(l.pulls[e.PR]))
	}
	from, to = page.Bounds(len(waiting))
	for _, p := range waiting[from:to] {
		q.Waiting = append(q.Waiting, l.entry(p))
	}
	if q.Summary, err = s.summary(ctx, l.record, open); err != nil {
		return Queue{}, err
	}
	merges, err := s.reader.Store.Latest(ctx, s.series(branch, state.MomentMerged, time.Time{}), recentMerges)
	if err != nil {
		return Queue{}, err
	}
	q.Landed = events(merges)
	if i := slices.IndexFunc(q.Banners, func(r message.Reason) bool { return r.Kind == "broken" }); i >= 0 && q.Tip != "" {
		last, err := s.lastChange(ctx, q.Tip, merges)
		if err != nil {
			return Queue{}, err
		}
		q.Banners[i].Text += " Its last commit is " + last + "."
	}
	return q, nil
}

// lastChange says where to start looking on a broken branch: its tip and, if one of these merges
// made that, whose pull request it was.
func (s *Source) lastChange(ctx context.Context, tip queue.SHA, merges []state.Moment) (string, error) {
	text := message.Code(tip.Short())
	i := slices.IndexFunc(merges, func(m state.Moment) bool { return m.Commit == tip })
	if i < 0 {
		return text, nil
	}
	n := merges[i].PR
	text += ", from " + n.String()
	pulls, err := s.reader.Store.Pulls(ctx, s.outline.Repository.ID, n)
	if p := pulls[n]; p != nil {
		text += " by " + message.Code(string(p.Author))
	}
	return text, err
}

// lineup is one queue's live records, read at one moment and put in order.
type lineup struct {
	state     state.Records
	record    *state.Queue
	snapshot  queue.Snapshot
	pulls     map[queue.Number]*state.Pull
	order     []queue.Entry
	places    map[queue.Number]int
	estimates map[queue.Number]time.Time
	// usualRun is how long a green run has lately taken, or zero.
	usualRun Seconds
}

func (s *Source) lineup(ctx context.Context, branch queue.Branch) (*lineup, error) {
	live, err := s.reader.Store.Browse(ctx, s.outline.Repository.ID, branch, s.reader.Decoded)
	if err != nil {
		return nil, err
	}
	l := &lineup{state: live, record: queueOn(live.Queues, branch), pulls: map[queue.Number]*state.Pull{}, places: map[queue.Number]int{}}
	for _, p := range live.Pulls {
		l.pulls[p.Number] = p
	}
	// A candidate can outlive pull requests in it.
	var gone []queue.Number
	for _, c := range live.Candidates {
		for _, m := range c.Batch {
			if l.pulls[m.PR] == nil {
				gone = append(gone, m.PR)
			}
		}
	}
	settled, err := s.reader.Store.Pulls(ctx, live.Repository.ID, gone...)
	if err != nil {
		return nil, err
	}
	maps.Copy(l.pulls, settled)
	l.snapshot = live.Snapshot(l.record, s.Rules(branch), s.now)
	l.estimates = queue.Estimate(l.snapshot)
	l.order = slices.Clone(l.snapshot.Entries)
	slices.SortStableFunc(l.order, func(a, b queue.Entry) int { return cmp.Compare(b.Priority, a.Priority) })
	for i, e := range l.order {
		l.places[e.PR] = i
	}
	l.usualRun, err = s.usualRun(ctx, branch)
	return l, err
}

// waiting returns the open pull requests that are not queued, and counts all open ones by stage.
func (l *lineup) waiting() (waiting []*state.Pull, open map[state.Stage]int) {
	open = map[state.Stage]int{}
	for _, p := range l.state.Pulls {
		if p.Queue != l.record.Branch || !p.Live() {
			continue
		}
		open[cmp.Or(p.Stage, state.StageWaiting)]++
		if !p.Ready() {
			waiting = append(waiting, p)
		}
	}
	nearness := func(p *state.Pull) int {
		switch {
		case p.Stage == state.StageEjected:
			return 3
		case len(p.Approvals) > 0, p.Request != nil:
			return 2
		case !p.Draft:
			return 1
		default:
			return 0
		}
	}
	slices.SortFunc(waiting, func(a, b *state.Pull) int {
		return cmp.Or(cmp.Compare(nearness(b), nearness(a)), cmp.Compare(b.Number, a.Number))
	})
	return waiting, open
}

func (l *lineup) status(p *state.Pull) message.Status {
	return message.StatusOf(l.state.Repository.Ledger, l.record, p)
}

func (l *lineup) entry(p *state.Pull) Entry {
	status := l.status(p)
	e := Entry{
		Number: p.Number, Title: p.Title, Author: p.Author, URL: message.WebURL(p.URL), Head: p.Head,
		Stage: cmp.Or(p.Stage, state.StageWaiting), Headline: status.Title, Reasons: status.Reasons,
	}
	if i, queued := l.places[p.Number]; queued {
		e.Position, e.Priority = i+1, priorityNames[l.order[i].Priority]
		e.Since, e.Estimate = p.Since.UTC(), l.estimates[p.Number].Round(time.Second)
	}
	return e
}
