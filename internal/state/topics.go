package state

import (
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/queue"
)

// Topic is something about a pull request on which what was written later overrides what was written
// earlier, whichever is delivered first. Its values are stored, so they must not change.
type Topic string

// The topics that take no argument.
const (
	TopicHold Topic = "hold"
	// TopicOwnHold is the hold of someone without write access.
	TopicOwnHold Topic = "own hold"
	// TopicRequest is a person's request for the queue, and TopicWithdraw the withdrawal of any.
	TopicRequest   Topic = "request"
	TopicWithdraw  Topic = "withdraw"
	TopicPriority  Topic = "priority"
	TopicMilestone Topic = "milestone"
	// TopicUnoverride is the withdrawal of every override.
	TopicUnoverride Topic = "unoverride"
)

// TopicGive is one person's approval for a label.
func TopicGive(label string, by queue.Login) Topic {
	return Topic(strings.ToLower("give " + label + " " + string(by)))
}

// TopicTake is the withdrawal of one person's approval or, with no login, of everyone's.
func TopicTake(label string, of queue.Login) Topic {
	return Topic(strings.ToLower("take " + label + " " + string(of)))
}

// TopicRemove is our own taking off of a label.
func TopicRemove(label string) Topic { return Topic(strings.ToLower("remove " + label)) }

// TopicOverride is the override of a check.
func TopicOverride(check string) Topic { return Topic(strings.ToLower("override " + check)) }

// TopicPick is the request for a pick to a branch.
func TopicPick(branch queue.Branch) Topic { return "pick " + Topic(branch) }

// TopicUnpick is the cancelling of the pick to a branch or, with no branch, of every pick.
func TopicUnpick(branch queue.Branch) Topic { return "unpick " + Topic(branch) }

// Supersede notes that something was written on a topic, and reports whether nothing later is known.
func (p *Pull) Supersede(topic Topic, w Timestamp) bool {
	if w.Before(p.LastWritten[topic]) {
		return false
	}
	if p.LastWritten == nil {
		p.LastWritten = map[Topic]Timestamp{}
	}
	p.LastWritten[topic] = w
	return true
}

// maxHeard bounds the keys that a record keeps.
const maxHeard = 200

// FirstHearing notes that something has been dealt with, and reports whether it had not been before.
func (p *Pull) FirstHearing(key string) bool {
	if slices.Contains(p.Heard, key) {
		return false
	}
	p.Heard = append(p.Heard[max(0, len(p.Heard)-maxHeard+1):], key)
	return true
}
