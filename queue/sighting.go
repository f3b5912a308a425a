package queue

import (
	"slices"
	"time"
)

// Sighting says that a pull request had this head and base at a time on GitHub's clock.
type Sighting struct {
	Head SHA       `json:"head"`
	Base Branch    `json:"base"`
	At   time.Time `json:"at"`
	// Opened marks the head that the pull request was opened with.
	Opened bool `json:"opened,omitempty"`
	// Pushed marks the delivery of the push that brought this head.
	Pushed bool `json:"pushed,omitempty"`
}

// Sightings are in order of time.
type Sightings []Sighting

// maxSightings bounds a record. Forgetting the oldest can only cause doubt, never an approval.
const maxSightings = 24

// With adds a sighting, which may be older than those known.
func (ss Sightings) With(s Sighting) Sightings {
	if slices.Contains(ss, s) {
		return ss
	}
	all := append(slices.Clone(ss), s)
	slices.SortStableFunc(all, func(a, b Sighting) int { return a.At.Compare(b.At) })
	// Of a run of sightings of one head, the first and the last tell all.
	same := func(a, b Sighting) bool { return a.Head == b.Head && a.Base == b.Base }
	var kept Sightings
	for i, x := range all {
		inside := i > 0 && i < len(all)-1 && same(all[i-1], x) && same(x, all[i+1])
		if !inside || x.Opened || x.Pushed {
			kept = append(kept, x)
		}
	}
	return kept[max(0, len(kept)-maxSightings):]
}

// Witness is an answer to "was this the head that the person saw?".
type Witness int

// The answers.
const (
	WitnessDoubt Witness = iota // a delivery that is still on its way may settle it
	WitnessYes
	WitnessNo
)

// Saw tells whether someone who commented on or labelled the pull request at a time on GitHub's
// clock saw its present head and base. That clock counts whole seconds, so a tie is a doubt.
// Commit dates play no part, since authors choose them.
func (ss Sightings) Saw(r *Record, log []Activity, at time.Time) Witness {
	var otherHead, otherBase time.Time // when it was last known to differ
	for _, a := range log {
		switch a.Kind {
		case ActivityForcePushed:
			otherHead = later(otherHead, a.At)
		case ActivityRetargeted:
			otherBase = later(otherBase, a.At)
		}
	}
	for _, s := range ss {
		if s.Head != r.Head || s.Pushed {
			otherHead = later(otherHead, s.At)
		}
		if s.Base != r.Base {
			otherBase = later(otherBase, s.At)
		}
	}
	if otherHead.After(at) || otherBase.After(at) {
		return WitnessNo
	}
	if otherBase.Equal(at) {
		return WitnessDoubt
	}
	proves := func(seen time.Time) bool { return seen.Before(at) && !seen.Before(otherHead) }
	for _, s := range ss {
		if s.Head == r.Head && (proves(s.At) || s.Opened && otherHead.IsZero()) {
			return WitnessYes
		}
	}
	// A fork's owner can have a commit checked long before pushing it to this pull request.
	if first := firstStarted(r.Checks); !r.Fork && !first.IsZero() && proves(first) {
		return WitnessYes
	}
	return WitnessDoubt
}

func firstStarted(checks []Check) time.Time {
	var first time.Time
	for _, c := range checks {
		if !c.Started.IsZero() && (first.IsZero() || c.Started.Before(first)) {
			first = c.Started
		}
	}
	return first
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
