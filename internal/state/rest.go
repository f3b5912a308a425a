package state

import "time"

// Rest says that no decision changes before a time, unless an event brings news.
type Rest struct {
	// Until is zero if no timer is running.
	Until time.Time `json:"until,omitzero"`
}

// Lasts reports whether there is a rest, and it has not ended.
func (r *Rest) Lasts(now time.Time) bool {
	return r != nil && (r.Until.IsZero() || now.Before(r.Until))
}

// End records how a pass went: a rest if nothing failed, and otherwise the trouble and when to try again.
func (l *Ledger) End(failures []error, facts *Facts, fx *Effects) {
	if len(failures) == 0 {
		if l.Trouble != nil {
			fx.WakeAt(fx.Now) // to take it off the checks, and take up what it held back
		}
		l.Trouble, l.Rest = nil, &Rest{Until: fx.Wake}
		return
	}
	if l.Trouble == nil {
		l.Trouble = &Trouble{Since: fx.Now}
	}
	lasted := fx.Now.Sub(l.Trouble.Since)
	if !l.Trouble.Lasting { // from then on it stays as it is, or each change would be a write to every check
		l.Trouble.Cause, l.Trouble.Lasting = failures[0].Error(), lasted > facts.GitHubGrace
	}
	fx.WakeAt(fx.Now.Add(min(lasted, facts.Period)))
}
