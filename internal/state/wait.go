package state

import "time"

// Worth says what a call to GitHub is for. An installation's allowances are spent in this order: as
// one runs low, the calls that are worth least are the first to wait.
type Worth int

// The kinds of call, from the least worth to the most.
const (
	// WorthIdle is for what nobody waits on, such as the check of an unapproved pull request.
	WorthIdle Worth = iota - 1
	// WorthAnswer is for answering a person.
	WorthAnswer
	// WorthCandidate is for getting approved pull requests into CI.
	WorthCandidate
	// WorthLanding is for landing and for obeying a stop. It may spend all that is left.
	WorthLanding
)

func (w Worth) String() string {
	return [...]string{"idle", "answer", "candidate", "landing"}[w-WorthIdle]
}

// Wait says that some of a repository's calls wait for GitHub's rate limits. That is no [Trouble].
type Wait struct {
	Since time.Time `json:"since"`
	// Until is when the first of them may go on.
	Until time.Time `json:"until"`
	// Worth is the greatest among them.
	Worth Worth `json:"worth"`
}

// Defer notes that a call must wait, and asks for a pass when it may go on.
func (fx *Effects) Defer(worth Worth, until time.Time) {
	fx.WakeAt(until)
	if fx.Wait == nil {
		fx.Wait = &Wait{Since: fx.Now, Until: until, Worth: worth}
	}
	if fx.Wait.Worth = max(fx.Wait.Worth, worth); until.Before(fx.Wait.Until) {
		fx.Wait.Until = until
	}
}

// NoteWait records what a pass has had to leave for later, and reports whether a wait has just begun.
func (l *Ledger) NoteWait(fx *Effects) (began bool) {
	before := l.Wait
	if l.Wait = fx.Wait; before != nil && l.Wait != nil {
		l.Wait.Since = before.Since
	}
	return before == nil && l.Wait != nil
}

// AwaitNews asks for another pass soon, for what the gate found unread. While reads are failing or
// waiting for the budget, their pauses set the pace instead.
func (l *Ledger) AwaitNews(fx *Effects) {
	if l.Trouble == nil && (fx.Wait == nil || fx.Wait.Worth < WorthCandidate) {
		fx.WakeAt(fx.Now.Add(time.Second))
	}
}
