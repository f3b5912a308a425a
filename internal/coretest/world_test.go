package coretest

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// epoch is when every world begins.
var epoch = time.Date(2030, time.March, 4, 9, 0, 0, 0, time.UTC)

// A world runs on one goroutine and its own clock, so the same input gives the same history.
type world struct {
	*clock
	github *github
	ci     *ci
	server *server
	audit  *auditor
}

// newWorld returns a repository whose first commit has these files. Its server has not started.
func newWorld(first files) *world {
	c := &clock{now: epoch}
	audit := &auditor{clock: c}
	gh := newGitHub(c, audit, first)
	w := &world{clock: c, github: gh, ci: gh.ci, server: newServer(gh), audit: audit}
	gh.send = func(d *delivery) { w.server.receive(d) }
	return w
}

// step lets the next thing happen, unless it is due after a deadline.
func (w *world) step(deadline time.Time) bool {
	wake := w.server.due()
	switch {
	case len(w.timers) > 0 && !w.timers[0].at.After(deadline) && (wake.IsZero() || !w.timers[0].at.After(wake)):
		w.advance(w.timers[0].at.Sub(w.now))
	case !wake.IsZero() && !wake.After(deadline):
		w.advance(wake.Sub(w.now))
		w.server.pass()
	default:
		return false
	}
	return true
}

// runUntilQuiet runs until nothing is due for a while. It fails a world that never gets there.
func (w *world) runUntilQuiet(while time.Duration) {
	for range 5000 {
		if !w.step(w.now.Add(while)) || w.audit.broken != "" {
			return
		}
	}
	w.audit.fail(nothingStalls, "the server never comes to rest")
}

// clock is the true time, with what is due to happen and what has happened.
type clock struct {
	now     time.Time
	timers  []timer
	history []line
}

type timer struct {
	at time.Time
	do func()
}

// A line is worded only if somebody reads it.
type line struct {
	at     time.Time
	format string
	args   []any
}

// second is the time as GitHub gives it.
func (c *clock) second() time.Time { return c.now.Truncate(time.Second) }

func (c *clock) after(d time.Duration, do func()) {
	at := c.now.Add(d)
	i := len(c.timers)
	for i > 0 && c.timers[i-1].at.After(at) {
		i--
	}
	c.timers = slices.Insert(c.timers, i, timer{at, do})
}

// advance lets time pass for all but the server.
func (c *clock) advance(d time.Duration) {
	end := c.now.Add(max(d, 0))
	for len(c.timers) > 0 && !c.timers[0].at.After(end) {
		next := c.timers[0]
		c.now, c.timers = next.at, c.timers[1:]
		next.do()
	}
	c.now = end
}

func (c *clock) tell(format string, args ...any) {
	c.history = append(c.history, line{c.now, format, args})
}

func (c *clock) story() string {
	var b strings.Builder
	for _, l := range c.history {
		text, _, _ := strings.Cut(fmt.Sprintf(l.format, l.args...), "\n")
		fmt.Fprintf(&b, "%s  %s\n", l.at.Format("Mon 15:04:05.000"), text)
	}
	return b.String()
}
