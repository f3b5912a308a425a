package coretest

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/candidate"
	"github.com/submit-queue/submit-queue/internal/inbox"
	"github.com/submit-queue/submit-queue/internal/landing"
	"github.com/submit-queue/submit-queue/internal/message"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// server stands in for the store and for internal/reconcile. It decides nothing.
type server struct {
	gh *github
	// skew is how far its clock is ahead of GitHub's.
	skew time.Duration
	// dryRun keeps it from planning.
	dryRun bool

	stored stored
	// repo is kept for the life of a process, since parsing the rules is slower than a pass.
	repo *state.Repo
	// durable is what a crash goes back to. It is kept only while mortal is set, since that is slow.
	durable []byte
	mortal  bool
	inbox   []state.Event
	lastID  state.EventID
	// excerpted holds the posts whose stops have been put into the inbox.
	excerpted map[string]bool
	moments   []state.Moment

	// fresh says that the next pass is a new process's first.
	running, fresh, dirty, resync bool
	wake                          time.Time // by its own clock
}

// stored are the records, settled ones included.
type stored struct {
	Ledger     state.Ledger
	Queues     []*state.Queue
	Pulls      []*state.Pull
	Candidates []*state.Candidate
}

// crash is what the weather panics with to kill the server in a call.
type crash struct{}

const resyncPeriod = time.Minute

func newServer(gh *github) *server { return &server{gh: gh, excerpted: map[string]bool{}} }

func (s *server) now() time.Time { return s.gh.now.Add(s.skew) }

func (s *server) receive(d *delivery) {
	s.lastID++
	e := d.Event
	e.ID, e.Received = s.lastID, s.now()
	s.inbox, s.dirty = append(s.inbox, e), true
	s.gh.audit.stored(d.words)
}

func (s *server) start() { s.running, s.fresh, s.resync = true, true, true }

// reload leaves a new process only what the JSON of the records holds.
func (s *server) reload() {
	if s.durable == nil {
		s.durable = must(json.Marshal(s.stored))
	}
	s.stored, s.repo = stored{}, nil
	must(0, json.Unmarshal(s.durable, &s.stored))
}

// due is the true time of its next pass, or zero.
func (s *server) due() time.Time {
	switch {
	case !s.running:
		return time.Time{}
	case s.dirty || s.resync:
		return s.gh.now
	case s.wake.IsZero():
		return s.wake
	default:
		return s.wake.Add(-s.skew)
	}
}

func (s *server) record(n queue.Number) *state.Pull {
	if i := slices.IndexFunc(s.stored.Pulls, func(pr *state.Pull) bool { return pr.Number == n }); i >= 0 {
		return s.stored.Pulls[i]
	}
	return nil
}

func (s *server) queue(name queue.Branch) *state.Queue {
	if i := slices.IndexFunc(s.stored.Queues, func(q *state.Queue) bool { return q.Branch == name }); i >= 0 {
		return s.stored.Queues[i]
	}
	return nil
}

func (s *server) rules(branch queue.Branch) config.Rules {
	return must(state.Repository{Ledger: s.stored.Ledger}.Rules()).For(string(branch))
}

// status is what its check says of a pull request.
func (s *server) status(n queue.Number) message.Status {
	pr := s.record(n)
	if pr == nil {
		return message.Status{}
	}
	return message.StatusOf(s.stored.Ledger, s.queue(pr.Queue), s.rules(pr.Queue), pr)
}

// A pass is one reconcile.
type pass struct {
	*server
	facts    *state.Facts
	in       *inbox.Inbox
	fx       state.Effects
	failures []error
}

func (s *server) pass() {
	defer func() {
		switch cause := recover().(type) {
		case nil:
			s.durable = nil
		case crash:
			s.gh.tell("the server is killed")
			s.reload()
			s.durable = nil
			s.start()
		default:
			panic(cause)
		}
	}()
	first := s.fresh
	if s.fresh = false; first {
		s.gh.tell("the server starts")
		s.reload()
	}
	if s.mortal {
		s.durable = must(json.Marshal(s.stored))
	}
	rest, p := s.stored.Ledger.Rest, s.begin()
	if !p.facts.Resync && rest.Lasts(s.now()) && !slices.ContainsFunc(s.inbox, p.stirs) {
		p.takeEvents()
		p.consume()
		s.stored.Ledger, s.wake = *p.repo.Ledger, rest.Until
		return
	}
	p.repo.Begin(s.loadPulls(), s.now())
	if p.facts.Resync {
		p.in.Resync(first, false)
	}
	if p.note(p.run()) {
		p.flush()
	}
	fx := p.effects()
	if p.in.Mark(fx.Reread); fx.Reread.Any() {
		fx.WakeAt(fx.Now)
	}
	p.repo.Ledger.End(p.failures, p.facts, fx)
	p.repo.NoteRest()
	p.save()
	s.wake = fx.Wake
}

func (p *pass) stirs(e state.Event) bool { return !p.in.Inert(e) }

// begin loads as the store does: nothing that is settled, and no field that JSON leaves out.
func (s *server) begin() *pass {
	if s.repo == nil {
		records := state.Records{Repository: state.Repository{Ledger: s.stored.Ledger}, Queues: s.stored.Queues}
		records.Repository.DefaultBranch = "main"
		s.repo = must(state.NewRepo(records))
	}
	s.repo.Begin(nil, s.now())
	s.repo.Ledger.Rest, s.repo.Candidates = s.stored.Ledger.Rest, nil
	for _, c := range s.stored.Candidates {
		if c.Confirmed = false; !c.Settled {
			s.repo.Candidates = append(s.repo.Candidates, c)
		}
	}
	for _, b := range s.repo.Branches() {
		b.Known, b.Owners = false, nil
	}
	p := &pass{server: s, facts: state.NewFacts(1, bot, resyncPeriod, s.resync)}
	p.in = inbox.New(p.repo, p.facts)
	s.dirty, s.resync = false, false
	return p
}

func (s *server) loadPulls() (pulls []*state.Pull) {
	for _, pr := range s.stored.Pulls {
		if pr.Unheard = nil; !pr.Settled {
			pulls = append(pulls, pr)
		}
	}
	slices.SortFunc(pulls, func(a, b *state.Pull) int { return int(a.Number - b.Number) })
	return pulls
}

func (p *pass) effects() *state.Effects {
	p.fx.Now = p.now()
	return &p.fx
}

func (p *pass) note(err error) bool {
	if err != nil {
		p.failures = append(p.failures, err)
	}
	return err == nil
}

func (p *pass) save() {
	p.consume()
	p.stored.Ledger, p.stored.Queues = *p.repo.Ledger, p.repo.Queues
	if p.mortal {
		p.durable = must(json.Marshal(p.stored))
	}
}

func (p *pass) consume() {
	p.inbox = slices.DeleteFunc(p.inbox, func(e state.Event) bool { return slices.Contains(p.fx.Consumed, e.ID) })
	p.moments = append(p.moments, p.fx.Moments...)
	p.fx.Consumed, p.fx.Moments = nil, nil
}

// intend stores the intent to push or land, unless the gate refuses or a stop waits in the inbox.
func (p *pass) intend(gate func(*state.Branch, *state.Candidate, time.Time) *state.Refusal, b *state.Branch, all ...*state.Candidate) *state.Refusal {
	for _, c := range all {
		if refusal := gate(b, c, p.now()); refusal != nil {
			return refusal
		}
	}
	if slices.ContainsFunc(all, func(c *state.Candidate) bool { return p.in.HasStop(p.inbox, b, c) }) {
		return &state.Refusal{Cause: state.CauseStopWaiting}
	}
	p.save()
	return nil
}

// run is the loop: observe, decide, save, act.
func (p *pass) run() error {
	failed := map[queue.Branch]bool{}
	reread, partial := state.Reread{News: true}, false
	for range 50 {
		if reread.Any() {
			if err := p.observe(reread); err != nil {
				return err
			}
			partial = reread.Partial()
		}
		acted := false
		for _, b := range p.repo.Branches() {
			if b.Assess(p.effects()); !failed[b.Branch] {
				did, err := p.advance(b)
				failed[b.Branch] = !p.note(err)
				acted = acted || did || err != nil
			}
		}
		for _, pr := range p.repo.Pulls {
			landing.Finish(p.repo, pr, p.facts, p.effects())
		}
		reread, p.fx.Reread = p.fx.Reread, state.Reread{}
		if !acted && !reread.Any() {
			if !partial {
				return nil
			}
			reread.News = true
		}
	}
	p.gh.audit.fail(nothingStalls, "a pass goes round in circles")
	return nil
}

func (p *pass) advance(b *state.Branch) (acted bool, err error) {
	if c := b.Landing(); c != nil {
		return false, p.land(b, c)
	}
	if candidate.DropIfBranchGone(b, p.effects()); !b.Known || p.dryRun {
		return false, nil
	}
	d := candidate.Plan(b, p.effects())
	for _, flake := range d.Flakes {
		candidate.Flaked(b, flake, b.Candidate(flake.Candidate), p.effects())
	}
	if d.Land != 0 {
		return false, p.land(b, b.Candidate(d.Land))
	}
	if p.build(b, d.Start); len(d.Start) > 0 {
		p.note(p.sweep())
	}
	pushed, err := p.push(b)
	return d.Acts() || pushed, err
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
