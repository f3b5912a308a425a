package github

import (
	"context"
	"time"
)

// Writes says when one process wrote to each installation in the last hour.
type Writes map[InstallationID][]time.Time

// Writes returns this process's, for other replicas and for its own successor to count.
func (a *App) Writes() Writes {
	writes := Writes{}
	for id, p := range a.paces() {
		if times := p.written(time.Now()); len(times) > 0 {
			writes[id] = times
		}
	}
	return writes
}

// Share tells the App how many replicas are running, itself included, and what every other process
// has written, whether or not it is still running.
func (a *App) Share(replicas int, others []Writes) {
	a.host.replicas.Store(int64(replicas))
	all := Writes{}
	for _, writes := range others {
		for id, times := range writes {
			a.installation(id)
			all[id] = append(all[id], times...)
		}
	}
	for id, p := range a.paces() {
		p.learn(all[id], time.Now())
	}
}

func (a *App) paces() map[InstallationID]*pace {
	a.mu.Lock()
	defer a.mu.Unlock()
	paces := map[InstallationID]*pace{}
	for id, c := range a.installations {
		if c.transport.pace != nil {
			paces[id] = c.transport.pace
		}
	}
	return paces
}

// MayWrite returns the [*RateLimitError] that a write would meet now, or nil. It makes no call, and
// spares a caller the preparations for a write that would have to wait.
func (r *Repo) MayWrite(ctx context.Context) error {
	t, now := r.client.transport, time.Now()
	c := t.claim(WorthOf(ctx), r.repository.ID, ResourceCore, true)
	until := t.limits.opens(c, now)
	if t.pace != nil {
		until = later(until, t.pace.opens(c, t.host.running(), now))
	}
	return c.wait(until)
}
