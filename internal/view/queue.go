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
	// The rest is set while it has a place in the queue.
	Position int       `json:"position,omitempty"`
	Priority string    `json:"priority,omitempty"`
	Since    time.Time `json:"queued_at,omitzero"`
	message.Outlook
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
		Banners: s.banners(l.scene), Candidates: l.runs(), Entries: []Entry{}, Waiting: []Entry{},
		NextPage: page.Next(max(len(l.order), len(waiting))),
	}
	from, to := page.Bounds(len(l.order))
	for _, p := range l.order[from:to] {
		q.Entries = append(q.Entries, l.entry(p))
	}
	from, to = page.Bounds(len(waiting))
	for _, p := range waiting[from:to] {
		q.Waiting = append(q.Waiting, l.entry(p))
	}
	if q.Summary, err = s.summary(ctx, l.scene, open); err != nil {
		return Queue{}, err
	}
	merges, err := s.reader.Store.Latest(ctx, s.series(branch, state.MomentMerged, time.Time{}), recentMerges)
	if err != nil {
		return Queue{}, err
	}
	q.Landed = events(merges)
	if i := slices.IndexFunc(q.Banners, func(r message.Reason) bool { return r.Kind == message.KindBroken }); i >= 0 && q.Tip != "" {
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
	state    state.Records
	record   *state.Queue
	snapshot queue.Snapshot
	pulls    map[queue.Number]*state.Pull
	scene    message.Scene
	// order holds those that have a place in the queue.
	order    []*state.Pull
	places   map[queue.Number]int
	outlooks map[queue.Number]message.Outlook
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
	l.scene = s.scene(branch)
	l.scene.Ledger, l.scene.Queue, l.scene.Candidates, l.scene.Ready = live.Repository.Ledger, l.record, live.Candidates, len(l.snapshot.Entries)
	l.outlooks = l.scene.Outlooks(l.snapshot)
	l.rank()
	return l, nil
}

// rank orders the queue by priority, then by arrival.
func (l *lineup) rank() {
	priorities := map[queue.Number]queue.Priority{}
	for _, p := range l.state.Pulls {
		if p.BehindRival() {
			l.outlooks[p.Number] = message.BehindRivals(p)
		}
		if p.Ready() || p.BehindRival() {
			l.order, priorities[p.Number] = append(l.order, p), p.Priority(l.snapshot.Frozen)
		}
	}
	slices.SortFunc(l.order, func(a, b *state.Pull) int {
		return cmp.Or(cmp.Compare(priorities[b.Number], priorities[a.Number]), a.Since.Compare(b.Since), cmp.Compare(a.Number, b.Number))
	})
	for i, p := range l.order {
		l.places[p.Number] = i
	}
}

// waiting returns the open pull requests that are not queued, and counts all open ones by stage.
func (l *lineup) waiting() (waiting []*state.Pull, open map[state.Stage]int) {
	open = map[state.Stage]int{}
	for _, p := range l.state.Pulls {
		if p.Queue != l.record.Branch || !p.Live() {
			continue
		}
		open[cmp.Or(p.Stage, state.StageWaiting)]++
		if _, placed := l.places[p.Number]; !placed {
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
	return message.StatusOf(l.scene.Ledger, l.record, l.scene.Rules, p)
}

func (l *lineup) entry(p *state.Pull) Entry {
	status := l.status(p)
	e := Entry{
		Number: p.Number, Title: p.Title, Author: p.Author, URL: message.WebURL(p.URL), Head: p.Head,
		Stage: cmp.Or(p.Stage, state.StageWaiting), Headline: status.Title, Reasons: status.Reasons,
	}
	if i, queued := l.places[p.Number]; queued {
		e.Position, e.Priority = i+1, priorityNames[p.Priority(l.snapshot.Frozen)]
		e.Since, e.Outlook = p.Since.UTC(), l.outlooks[p.Number]
	}
	return e
}
