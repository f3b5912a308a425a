package candidate_test

import (
	"slices"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/candidate"
	"github.com/submit-queue/submit-queue/internal/state"
	"github.com/submit-queue/submit-queue/queue"
)

// chainOf gives queued pull requests, and unpushed candidates of these sizes, each on the one before.
func chainOf(sizes ...int) (*state.Branch, []*state.Pull, []*state.Candidate, *state.Effects) {
	fx := &state.Effects{Now: time.Date(2026, 1, 5, 12, 0, 0, 0, time.UTC)}
	repo, _ := state.NewRepo(state.Records{Queues: []*state.Queue{{Branch: "main", Tip: "tip"}}})
	b := repo.Branch("main")
	var pulls []*state.Pull
	for i, size := range sizes {
		start := queue.Start{ID: queue.CandidateID(i + 1), Parent: queue.CandidateID(i), Purpose: queue.PurposeBatch}
		for range size {
			pr := &state.Pull{Queue: "main", Stage: state.StageQueued, Since: fx.Now.Add(time.Duration(len(pulls)))}
			pr.Number, pr.State = queue.Number(len(pulls)+1), queue.PullOpen
			pulls, start.Batch = append(pulls, pr), append(start.Batch, pr.Member())
		}
		c, _ := candidate.New(b, start, fx.Now)
		c.Commit = queue.SHA(c.Branch())
		b.Add(c, fx.Now)
	}
	repo.Begin(pulls, fx.Now)
	return b, pulls, repo.Candidates, fx
}

func wantSuspended(t *testing.T, pulls []*state.Pull, want ...queue.Number) {
	t.Helper()
	var got []queue.Number
	for _, pr := range pulls {
		if pr.Fault != nil {
			got = append(got, pr.Number)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("%v are suspended, want %v", got, want)
	}
}

func TestARefusedPushSuspendsOnlyAHeadThatWasRefusedAlone(t *testing.T) {
	b, pulls, chain, fx := chainOf(1, 1, 1)
	fault := queue.Blocker{Kind: queue.FaultRefused}

	candidate.PushRefused(b, chain[1], fault, fx)

	wantSuspended(t, pulls, 2)
	if !chain[0].Alive() || chain[1].Alive() || chain[2].Alive() {
		t.Errorf("the candidates are %+v, %+v and %+v", chain[0], chain[1], chain[2])
	}
}

func TestARefusedBatchIsHalved(t *testing.T) {
	b, pulls, chain, fx := chainOf(4)

	candidate.PushRefused(b, chain[0], queue.Blocker{Kind: queue.FaultRefused}, fx)

	wantSuspended(t, pulls)
	if next := b.Snapshot(fx.Now); next.MaxBatch != 2 || next.Slots != 1 {
		t.Errorf("next come %d batches of %d", next.Slots, next.MaxBatch)
	}
}

func TestARefusalOfWorkflowsSuspendsTheirEditors(t *testing.T) {
	b, pulls, chain, fx := chainOf(3)
	pulls[1].Change.Files = []string{".github/workflows/ci.yaml"}

	candidate.PushRefused(b, chain[0], queue.Blocker{Kind: queue.FaultWorkflows}, fx)

	wantSuspended(t, pulls, 2)
}

func TestWhatOnlyAFastForwardCanLandIsKeptFromTheAPI(t *testing.T) {
	b, pulls, chain, _ := chainOf(3)
	earlier, pr, later := pulls[0], pulls[1], pulls[2]
	earlier.Way, later.Way = config.LandingAPI, config.LandingAPI

	if candidate.KeepFromAPI(b, chain[0], later) || !candidate.KeepFromAPI(b, chain[0], pr) {
		t.Fatal("only the one that does not need the API can be kept from it")
	}

	if earlier.Rivals != nil || !slices.Equal(pr.Rivals, []queue.Member{earlier.Member()}) || !slices.Equal(later.Rivals, []queue.Member{pr.Member()}) {
		t.Errorf("they wait for %v, %v and %v", earlier.Rivals, pr.Rivals, later.Rivals)
	}
}
