package queue

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/queue/internal/rates"
)

// Memory is what the planner carries from one decision to the next. It is opaque, and stored as JSON.
type Memory struct{ state memoryState }

// MarshalJSON implements [json.Marshaler].
func (m Memory) MarshalJSON() ([]byte, error) { return json.Marshal(m.state) }

// UnmarshalJSON implements [json.Unmarshaler].
func (m *Memory) UnmarshalJSON(data []byte) error {
	m.state = memoryState{}
	return json.Unmarshal(data, &m.state)
}

// Equal reports whether both would be stored alike.
func (m Memory) Equal(other Memory) bool {
	a, errA := m.MarshalJSON()
	b, errB := other.MarshalJSON()
	return errA == nil && errB == nil && bytes.Equal(a, b)
}

// Rates are what the planner has learned about a queue. They start as guesses, and follow change.
type Rates struct {
	// Breakage is the share of pull requests that break the build.
	Breakage float64
	// Flake is the share of runs that fail with nothing wrong.
	Flake float64
	// FlakeByCheck is the share of such runs that each check was seen to fail.
	FlakeByCheck map[string]float64
	// RunLength is how long a green run takes.
	RunLength time.Duration
	// Measured is false until a run has ended, while all of these are guesses.
	Measured bool
}

// Rates returns what has been learned so far.
func (m Memory) Rates() Rates {
	learned := &m.state.Rates
	r := Rates{
		Breakage:     learned.Breakage(0),
		Flake:        learned.Flakiness(),
		FlakeByCheck: map[string]float64{},
		RunLength:    learned.RunLength(),
		Measured:     learned.Green.Count+learned.Red.Count > 0,
	}
	for _, c := range learned.Checks {
		if c.Flakes > 0 {
			r.FlakeByCheck[c.Name] = learned.FlakinessOf(c)
		}
	}
	return r
}

// The bounds of a memory. The oldest goes first.
const (
	mostPassedRuns = 64
	mostTipMoves   = 64
	mostGreenTimes = 64
	// And for each check that has inputs of its own:
	mostCheckPasses     = 16
	mostCheckGreenTimes = 16
)

// memoryState shares its slices, maps and pointers with the snapshot that it came from, so they are replaced
// and never written to.
type memoryState struct {
	Rates rates.Learned `json:"rates,omitzero"`
	// Clock is the time of the latest event. Worth is judged by it and not by Snapshot.Now, so that
	// the mere passing of time changes no plan.
	Clock       instant `json:"clock,omitempty"`
	LastArrival instant `json:"last_arrival,omitempty"`
	// Noted lists the finished candidates that have been learned from and are still kept.
	Noted []CandidateID `json:"noted,omitempty"`
	// Failures are the failed runs that are not explained yet, in the order noted.
	Failures failureLog `json:"failures,omitempty"`
	// Passes are the green runs of pull requests that are still queued.
	Passes []passedRun `json:"passes,omitempty"`
	// Moves are the latest tips of the branch, oldest first.
	Moves tipLog `json:"moves,omitempty"`
	// Greens are when the latest green runs began, in order. No outage spans one.
	Greens []instant `json:"greens,omitempty"`
	Health tipHealth `json:"health,omitzero"`
	// Unconfirmed is an ejection that an outage may yet explain. Nobody else is ejected meanwhile.
	Unconfirmed *unconfirmedEjection `json:"unconfirmed,omitempty"`
	// Oldest is the entry that has waited longest, and Overtaken how many landings have passed it.
	Oldest    Number `json:"oldest,omitempty"`
	Overtaken int    `json:"overtaken,omitempty"`
	// TryWasLast says that the latest run to end was a try.
	TryWasLast bool `json:"try_was_last,omitempty"`

	// The rest is kept only where checks have inputs of their own.

	// Heard lists, for each candidate, the checks whose results have been learned from.
	Heard map[CandidateID][]string `json:"heard,omitempty"`
	// Touches is Snapshot.Touches for the pull requests in candidates and Moves, which may leave the queue.
	Touches map[Number][]string   `json:"touches,omitempty"`
	ByCheck map[scope]checkHealth `json:"by_check,omitempty"`
	// Ejected lists the ejected heads in candidates that go on for the sake of other checks.
	Ejected []Member `json:"ejected,omitempty"`
	// Shortcut is the latest candidate that was started to land on earlier results.
	Shortcut CandidateID `json:"shortcut,omitempty"`
}

// checkHealth says when one check was seen to work.
type checkHealth struct {
	// Greens are when its latest green runs began, in order, and Ended is when the last of them ended.
	Greens []instant `json:"greens"`
	Ended  instant   `json:"ended"`
}

// instant is a time in microseconds, which unlike a [time.Time] comes back from JSON unchanged.
type instant int64

func instantOf(t time.Time) instant           { return instant(t.UnixMicro()) }
func (i instant) time() time.Time             { return time.UnixMicro(int64(i)).UTC() }
func (i instant) sub(j instant) time.Duration { return i.time().Sub(j.time()) }
func (i instant) add(d time.Duration) instant { return i + instant(d.Microseconds()) }

// tipMove is one commit that the branch has pointed at, or passed through in a landing.
type tipMove struct {
	Height int `json:"height"`
	Commit SHA `json:"commit"`
	// Batch is what landed with it. It is empty for a push by somebody else.
	Batch []Member `json:"batch,omitempty"`
}

type failedRun struct {
	Evidence
	Scope scope `json:"scope,omitempty"`
	// Base is the height of the tip that it stood on.
	Base    int     `json:"base"`
	Started instant `json:"started"`
	Ended   instant `json:"ended"`
	// Suspects are its members that touch the scope and have not landed since.
	Suspects []Member `json:"suspects"`
}

type passedRun struct {
	Base    int      `json:"base"`
	Members []Member `json:"members"`
	Scope   scope    `json:"scope,omitempty"`
	// Spent says that it still speaks for its members, but cannot stand in for a run.
	Spent bool `json:"spent,omitempty"`
}

// tipHealth is what is known about the bare branch.
type tipHealth struct {
	// Green is when the tip's green run ended, or zero if it has none.
	Green instant `json:"green,omitempty"`
	// Proved lists the checks that landings have shown to pass on a tip with no green run.
	Proved []string `json:"proved,omitempty"`
	// Barrier is the latest run that ended a doubt about the branch. No older failure convicts.
	Barrier CandidateID `json:"barrier,omitempty"`
	// Recovered is the green run that ended the latest broken spell. Older runs are no evidence.
	Recovered CandidateID `json:"recovered,omitempty"`
	Broken    *Evidence   `json:"broken,omitempty"`
	// Setbacks counts the red or void probes of this tip in a row. The next is due at Retry.
	Setbacks int     `json:"setbacks,omitempty"`
	Retry    instant `json:"retry,omitempty"`
	// Verified says that a probe of this tip has ended since Snapshot.Unverified was set.
	Verified bool `json:"verified,omitempty"`
	// Batched and Alone list the heads that have failed to repair this broken tip.
	Batched []Member `json:"batched,omitempty"`
	Alone   []Member `json:"alone,omitempty"`
}

// appendBounded returns a new slice of at most limit items that ends with item.
func appendBounded[S ~[]T, T any](items S, item T, limit int) S {
	return append(slices.Clip(items[max(0, len(items)+1-limit):]), item)
}

// deleteShared is [slices.DeleteFunc] for a slice that must not be written to.
func deleteShared[S ~[]T, T any](items S, unwanted func(T) bool) S {
	if !slices.ContainsFunc(items, unwanted) {
		return items
	}
	if items = slices.DeleteFunc(slices.Clone(items), unwanted); len(items) == 0 {
		return nil
	}
	return items
}

// withKey returns a new map that has one more key.
func withKey[K comparable, V any](shared map[K]V, key K, value V) map[K]V {
	own := make(map[K]V, len(shared)+1)
	maps.Copy(own, shared)
	own[key] = value
	return own
}
