package github

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

// drain makes a call until it must wait, and returns how many went through.
func drain(p *pace, c claim, replicas int, now time.Time) (n int) {
	for p.take(c, replicas, now).IsZero() {
		n++
	}
	return n
}

func TestAllowancesGoByWorth(t *testing.T) {
	for write, want := range map[bool][]int{true: {36, 22, 7, 7}, false: {405, 243, 81}} {
		p := &pace{perMinute: 72}
		var got []int
		for worth := WorthIdle; len(got) < len(want); worth++ {
			got = append(got, drain(p, claim{worth: worth, write: write}, 1, noon))
		}
		equal(t, got, want)
		equal(t, p.take(claim{worth: WorthLanding}, 100, noon), time.Time{})
	}
}

func TestABusyRepositoryLeavesRoomForOthers(t *testing.T) {
	p := &pace{perMinute: 72}
	busy, quiet := claim{write: true, repo: 1, rivals: true}, claim{write: true, repo: 2, rivals: true}
	equal(t, []int{drain(p, busy, 1, noon), drain(p, quiet, 1, noon)}, []int{47, 9})

	l := limits{
		budgets: map[Resource]Budget{"": {Limit: 5000, Remaining: 1200, Reset: noon.Add(time.Hour)}},
		paid:    map[Resource]map[RepoID]int{"": {1: 3800}},
	}
	equal(t, []time.Time{l.opens(busy, noon), l.opens(quiet, noon)}, []time.Time{noon.Add(time.Hour), {}})
}

// Replicas that hear of each other every five seconds, and come back when they are told to.
func TestReplicasTogetherKeepWithinGitHubsLimits(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 2))
	replicas := []*pace{{perMinute: 72}, {perMinute: 72}, {perMinute: 72}}
	var written []spend
	for second := range 2 * 3600 {
		now := noon.Add(time.Duration(second) * time.Second)
		for i, p := range replicas {
			if second%5 == i {
				p.learn(append(replicas[(i+1)%3].written(now), replicas[(i+2)%3].written(now)...), now)
			}
			if dice.IntN(4) > 0 {
				continue
			}
			c := claim{worth: Worth(dice.IntN(4) - 1), write: true, repo: RepoID(dice.IntN(3) + 1), rivals: true}
			for range drain(p, c, len(replicas), now) {
				written = append(written, spend{at: now})
			}
			if until := p.opens(c, len(replicas), now); !until.After(now) || !p.opens(c, len(replicas), until).IsZero() {
				t.Fatalf("at %s, %+v is told to come back at %s, in vain", now, c, until)
			}
		}
		if minute, hour := len(since(written, now.Add(-time.Minute))), len(since(written, now.Add(-time.Hour))); minute > writesPerMinute || hour > writesPerHour {
			t.Fatalf("at %s: %d writes in a minute and %d in an hour", now, minute, hour)
		}
	}
	if len(written) < 850 {
		t.Errorf("only %d writes in two hours", len(written))
	}
}

func TestASuccessorCountsItsPredecessorsWrites(t *testing.T) {
	paced := func(o *Options) { o.WritesPerMinute = 1 }
	first, second := newStub(t, paced), newStub(t, paced)
	first.handle("POST "+widgets+"/issues/1/labels", answer(200, "[]"))
	ok(t, first.repo.MayWrite(t.Context()))
	ok(t, first.repo.AddLabels(t.Context(), 1, "a"))
	second.app.Share(1, []Writes{first.app.Writes()})
	equal(t, class(second.repo.MayWrite(t.Context())), "limited")
	equal(t, class(second.repo.AddLabels(t.Context(), 1, "a")), "limited")
}

func TestABlockOnContentLeavesReadsAlone(t *testing.T) {
	s := newStub(t)
	s.handle("POST "+widgets+"/issues/1/labels", answer(403, message("You have exceeded a secondary rate limit and have been temporarily blocked from content creation.")))
	s.get("/labels", "[]")
	for range 2 {
		equal(t, class(s.repo.AddLabels(t.Context(), 1, "a")), "limited")
		must(s.repo.Labels(t.Context()))
	}
	equal(t, len(s.takeCalls()), 3)
}

func TestAWaitIsToldFromAFailure(t *testing.T) {
	soon, late := &RateLimitError{Until: noon, Worth: WorthIdle}, &RateLimitError{Until: noon.Add(time.Hour), Worth: WorthCandidate}
	wait, only := WaitOf(errors.Join(fmt.Errorf("read: %w", soon), late))
	equal(t, []any{wait, only}, []any{RateLimitError{Until: noon, Worth: WorthCandidate}, true})
	for _, err := range []error{nil, ErrGone, errors.Join(soon, ErrGone)} {
		_, only := WaitOf(err)
		equal(t, only, false)
	}
}
