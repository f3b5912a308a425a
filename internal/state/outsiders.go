package state

import (
	"slices"
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

// GitHub allows 500 comments an hour in all, and people without write access must be able to spend
// neither those nor our reads. These count comments with commands, for an hour and a repository.
const (
	maxFromOneOutsider = 20
	maxAnswered        = 120
	// maxRemembered bounds the ledger.
	maxRemembered = 1000
)

// Reply is a comment with commands by someone without write access.
type Reply struct {
	To queue.Login `json:"to"`
	At time.Time   `json:"at"`
}

// HadTheirShare reports whether someone without write access has given so many commands that only
// their stops are still heard.
func (l *Ledger) HadTheirShare(login queue.Login, now time.Time) bool {
	theirs := 0
	for _, r := range l.Replies {
		if r.To.Is(login) && now.Sub(r.At) <= time.Hour {
			theirs++
		}
	}
	return theirs >= maxFromOneOutsider
}

// CountOutsider counts a comment by someone without write access, and reports whether it may be answered.
func (l *Ledger) CountOutsider(login queue.Login, now time.Time) (answered bool) {
	l.Replies = slices.DeleteFunc(l.Replies, func(r Reply) bool { return now.Sub(r.At) > time.Hour })
	if l.HadTheirShare(login, now) || len(l.Replies) >= maxRemembered {
		return false
	}
	l.Replies = append(l.Replies, Reply{To: login, At: now})
	return len(l.Replies) <= maxAnswered
}
