package state

import (
	"cmp"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/proof"
	"github.com/submit-queue/submit-queue/queue"
)

// Snapshot gives one of the repository's queues as the planner sees it.
func (s Records) Snapshot(q *Queue, rules config.Rules, now time.Time) queue.Snapshot {
	snapshot := queue.Snapshot{
		Now: now, Tip: q.TestedTip(), NextID: s.Repository.Ledger.LastCandidate + 1,
		Slots: rules.Slots, MaxBatch: rules.MaxBatch,
		Frozen: q.Frozen != nil, Unverified: q.Untested != "", Memory: q.Memory,
	}
	struck := map[queue.Number]int{}
	gate := queue.Gate{Protection: q.Protection}
	for _, p := range s.Pulls {
		if p.Queue != q.Branch || !p.Live() {
			continue
		}
		if p.Try != nil && !p.Unreadable {
			snapshot.Tries = append(snapshot.Tries, p.Member())
		}
		if p.Ready() {
			snapshot.Entries = append(snapshot.Entries, queue.Entry{
				Member: p.Member(), Since: p.Since, Priority: p.Priority(snapshot.Frozen), Alone: p.Alone(),
			})
			if p.Strikes.Count > 1 && p.Strikes.Size > 0 {
				struck[p.Number] = p.Strikes.Size
			}
			if gate.OneAtATime(p.Way) {
				snapshot.Slots, snapshot.MaxBatch = 1, 1
			}
		}
	}
	slices.SortFunc(snapshot.Entries, func(a, b queue.Entry) int {
		return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.PR, b.PR))
	})
	// Void runs teach the planner nothing, so a batch that keeps being void is halved here.
	for _, entry := range snapshot.Entries {
		if size, ok := struck[entry.PR]; ok {
			snapshot.Slots, snapshot.MaxBatch = 1, min(snapshot.MaxBatch, (size+1)/2)
		}
	}
	s.describeInputs(&snapshot, q, proof.ScopeOf(queue.Gate{Now: now, Rules: rules, Protection: q.Protection}))
	for _, c := range s.Candidates {
		if c.Queue == q.Branch && !c.Dropped {
			snapshot.Candidates = append(snapshot.Candidates, c.Candidate)
		}
	}
	return snapshot
}

// TestedTip is the tip as candidates know it. After a landing through the merge API that is the
// candidate's commit with the same tree, so the candidates stacked on it stay valid.
func (q *Queue) TestedTip() queue.SHA {
	if q.Tip != "" && q.Tip == q.Twin.Landed {
		return q.Twin.Tested
	}
	return q.Tip
}
