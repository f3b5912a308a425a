package github

import (
	"slices"
	"sync"
	"time"
)

// github.com's secondary limits, which no header reports. We count for ourselves.
const (
	writesPerMinute = 80
	writesPerHour   = 500
	pointsPerMinute = 900 // for REST; GraphQL has more, but we spend far fewer there
	pointsPerWrite  = 5
)

// A claim is a call that asks for a share of its installation's allowances.
type claim struct {
	worth    Worth
	resource Resource
	write    bool
	repo     RepoID
	// rivals says that the installation has other repositories.
	rivals bool
}

// fits reports whether a claim may spend from an allowance that would then have so much left.
// Beyond the reserve, it must leave a quarter of what its own repository has spent, so that a busy
// one comes to a stop while there is still room for the others.
func (c claim) fits(left, reserve, own int) bool {
	if c.worth == WorthLanding || c.repo == 0 || !c.rivals {
		own = 0
	}
	return left >= reserve+own/4
}

// wait returns the error that tells the claim's caller when to come back, or nil for the zero time.
func (c claim) wait(until time.Time) error {
	if until.IsZero() {
		return nil
	}
	return &RateLimitError{Until: until, Worth: c.worth}
}

// A spend is a call that counts against a secondary limit for a while.
type spend struct {
	at   time.Time
	repo RepoID
	cost int
}

// since returns the spends, which are in order, from after a time.
func since(spends []spend, t time.Time) []spend {
	i, _ := slices.BinarySearchFunc(spends, t.Add(1), func(s spend, t time.Time) int { return s.at.Compare(t) })
	return spends[i:]
}

// A quota is so much in any span of time.
type quota struct {
	size   int
	span   time.Duration
	spends []spend
}

// opens returns when a claim that does not fit now should come back, or else the zero time.
func (q quota) opens(c claim, cost int, now time.Time) (at time.Time) {
	spends, left, own := since(q.spends, now.Add(-q.span)), q.size-cost, 0
	reserve := c.reserve(2 * q.size) // these are so small that the usual share would not see a landing through
	count := func(s spend, sign int) {
		left -= sign * s.cost
		if s.repo == c.repo {
			own += sign * s.cost
		}
	}
	for _, s := range spends {
		count(s, +1)
	}
	if c.fits(left, reserve, own) {
		return time.Time{}
	}
	left -= q.size / 20 // coming back for a single call would cost more than it brings
	for _, s := range spends {
		count(s, -1)
		if at = s.at.Add(q.span); c.fits(left, reserve, own) {
			break
		}
	}
	return at
}

// pace keeps one installation within the secondary limits. The replicas split each minute's
// allowances evenly, and tell each other of their writes to share the hour's.
type pace struct {
	// perMinute is the writes that all replicas may make. The rest is in github.com's proportions.
	perMinute int

	mu     sync.Mutex
	points map[Resource][]spend
	// ours are this process's writes. all has other processes' too, past and present.
	ours, all []spend
}

// take counts a call, or returns when it should come back.
func (p *pace) take(c claim, replicas int, now time.Time) (until time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if until := p.opensLocked(c, replicas, now); !until.IsZero() {
		return until
	}
	if p.points == nil {
		p.points = map[Resource][]spend{}
	}
	p.points[c.resource] = append(since(p.points[c.resource], now.Add(-time.Minute)), spend{now, c.repo, c.points()})
	if c.write {
		write, hourAgo := spend{now, c.repo, 1}, now.Add(-time.Hour)
		p.ours, p.all = append(since(p.ours, hourAgo), write), append(since(p.all, hourAgo), write)
	}
	return time.Time{}
}

// opens is take without the counting.
func (p *pace) opens(c claim, replicas int, now time.Time) time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.opensLocked(c, replicas, now)
}

func (p *pace) opensLocked(c claim, replicas int, now time.Time) time.Time {
	// A landing starts its reading afresh after a wait, so it would never finish a batch that is larger
	// than our share of the points. Its reads are counted, and it is left to GitHub to object.
	if c.worth == WorthLanding && !c.write {
		return time.Time{}
	}
	// Fewer writes are no reason for fewer reads.
	points := max(pointsPerMinute*9/10, p.perMinute*pointsPerMinute/writesPerMinute) / replicas
	until := quota{points, time.Minute, p.points[c.resource]}.opens(c, c.points(), now)
	if !c.write {
		return until
	}
	for _, q := range []quota{
		{size: max(p.perMinute/replicas, 1), span: time.Minute, spends: p.ours},
		{size: p.perMinute, span: time.Minute, spends: p.all},
		{size: p.perMinute * writesPerHour / writesPerMinute, span: time.Hour, spends: p.all},
	} {
		until = later(until, q.opens(c, 1, now))
	}
	return until
}

func (c claim) points() int {
	if c.write {
		return pointsPerWrite
	}
	return 1
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// written returns when this process made the last hour's writes.
func (p *pace) written(now time.Time) []time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	return convert(since(p.ours, now.Add(-time.Hour)), func(s spend) time.Time { return s.at })
}

// learn replaces what is known of other processes' writes.
func (p *pace) learn(others []time.Time, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.all = slices.Clone(p.ours)
	for _, at := range others {
		if at.After(now) { // by a clock that is ahead
			at = now
		}
		p.all = append(p.all, spend{at: at, cost: 1})
	}
	slices.SortFunc(p.all, func(a, b spend) int { return a.at.Compare(b.at) })
}
