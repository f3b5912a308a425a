package proof

import (
	"regexp"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/queue"
)

// Standing is what a candidate does about one check.
type Standing string

// The standings.
const (
	Run      Standing = "run"
	Unneeded Standing = "unneeded" // its inputs are the tip's
	Proved   Standing = "proved"
	LeftOut  Standing = "left_out" // other candidates see to it, so this one cannot land
)

// An Item is one check on a checklist.
type Item struct {
	Check       string      `json:"check"`
	Fingerprint Fingerprint `json:"fingerprint"`
	Standing    Standing    `json:"standing"`
	Proof       Result      `json:"proof,omitzero"`
	// Reports says that it is awaited although it need not run, since GitHub takes no push without
	// it. A skip will do, and a success proves nothing.
	Reports bool `json:"reports,omitempty"`
}

func (i Item) awaited() bool { return i.Standing == Run || i.Reports }

// Result gives the item as a check, with the address of the run that proved it.
func (i Item) Result() queue.Check {
	return queue.Check{Name: i.Check, State: queue.CheckSucceeded, URL: i.Proof.URL}
}

// A Checklist says what a candidate does about each of the queue's checks. A nil one runs them all.
type Checklist struct {
	Scope string `json:"scope"`
	Items []Item `json:"items"`
	// ByAPI has it land through the merge API, where GitHub goes by the head's checks.
	ByAPI bool `json:"by_api,omitempty"`
}

// Everything is the checklist of a candidate that runs every check, such as a probe.
func (s *Scope) Everything(fingerprints []Fingerprint) *Checklist {
	list := &Checklist{Scope: s.Key}
	for i, check := range s.Checks {
		list.Items = append(list.Items, Item{Check: check, Fingerprint: fingerprints[i], Standing: Run})
	}
	return list
}

// Checklist is that of a batch. Below has the fingerprints of each commit that may be the tip when it
// lands. With none, as while the tip is in doubt, every check is needed.
func (e Evidence) Checklist(fingerprints []Fingerprint, below [][]Fingerprint, leaveOut []string) *Checklist {
	list := e.Everything(fingerprints)
	for i := range list.Items {
		item := &list.Items[i]
		proof, proved := e.Find(item.Check, item.Fingerprint)
		switch {
		case len(below) > 0 && !slices.ContainsFunc(below, func(tip []Fingerprint) bool { return tip[i] != item.Fingerprint }):
			item.Standing = Unneeded
		case proved:
			item.Standing, item.Proof = Proved, proof
		case slices.Contains(leaveOut, item.Check):
			item.Standing = LeftOut
		}
	}
	return list
}

// Renew gives a checklist with the proofs that stand now, and reports whether every check that it
// does not run is still accounted for.
func (e Evidence) Renew(list *Checklist, tipInDoubt bool) (renewed *Checklist, complete bool) {
	if list == nil {
		return nil, true
	}
	if e.Scope == nil || list.Scope != e.Key {
		return list, false
	}
	renewed, complete = &Checklist{Scope: list.Scope, Items: slices.Clone(list.Items), ByAPI: list.ByAPI}, true
	for i, item := range list.Items {
		stands := item.Standing == Run || item.Standing == Unneeded && !tipInDoubt
		if item.Standing == Proved {
			renewed.Items[i].Proof, stands = e.Find(item.Check, item.Fingerprint)
		}
		complete = complete && stands
	}
	return renewed, complete
}

// Has reports whether any check has this standing.
func (l *Checklist) Has(standing Standing) bool {
	return slices.ContainsFunc(l.Items, func(i Item) bool { return i.Standing == standing })
}

// AwaitReports has the candidate wait for those of the required checks that it does not run.
func (l *Checklist) AwaitReports(required []queue.RequiredCheck) {
	for i, item := range l.Items {
		l.Items[i].Reports = item.Standing != Run &&
			slices.ContainsFunc(required, func(rc queue.RequiredCheck) bool { return strings.EqualFold(rc.Name, item.Check) })
	}
}

// Quiet reports whether the candidate needs nothing from CI.
func (l *Checklist) Quiet() bool { return l != nil && !slices.ContainsFunc(l.Items, Item.awaited) }

// Spared gives the checks that the candidate does not run.
func (l *Checklist) Spared() []Item {
	if l == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(l.Items), func(i Item) bool { return i.Standing == Run })
}

const skipMark = "--skip-"

var notInSlug = regexp.MustCompile(`[^a-z0-9_]+`)

// Slug is a check's name as it stands in a branch's.
func Slug(check string) string {
	return strings.Trim(notInSlug.ReplaceAllString(strings.ToLower(check), "-"), "-")
}

// Skips gives the end of the candidate's branch, such as "--skip-web--skip-lint--", in at most so many
// bytes. CI runs whatever is not named there, so leaving a name out is always safe.
func (l *Checklist) Skips(room int) string {
	var skips string
	for _, item := range l.Spared() {
		slug := Slug(item.Check)
		ambiguous := slices.ContainsFunc(l.Items, func(other Item) bool { return other.Standing == Run && Slug(other.Check) == slug })
		if slug != "" && !ambiguous && len(skips+skipMark+slug+"--") <= room {
			skips += skipMark + slug
		}
	}
	if skips == "" {
		return ""
	}
	return skips + "--"
}
