package message

import "github.com/submit-queue/submit-queue/queue"

// The sentences here tell someone what became of a button that they pressed. A page repeats them
// for as long as it is open, so each must be true at any later time.

// RefusedChanged ends a sentence that starts with a command which was allowed when it was stored.
const RefusedChanged = "had no effect: your rights, the rules or the pull request changed before the queue got to it. Try again."

// RefusedOtherFreeze ends a sentence that starts with a /freeze or an /unfreeze from a page that did not show this freeze.
func RefusedOtherFreeze(branch queue.Branch, f *queue.Freeze) string {
	return "is not in effect: " + Code(string(branch)) + " has meanwhile been frozen" +
		ByAndWhy([]queue.Login{f.By}, f.Reason) + ". That freeze holds until it runs out or someone ends it."
}

// ActionPending tells of a command that the queue has yet to obey.
func ActionPending(line string, stops bool) string {
	text := "Your " + Code(line) + " is stored, and the queue has yet to get to it. There is no need to ask again."
	if stops {
		text += " No new landing overtakes it."
	}
	return text
}

// YouFroze tells of a freeze that came into force.
func YouFroze(branch queue.Branch, holds bool) string {
	if holds {
		return Code(string(branch)) + " is frozen."
	}
	return "You froze " + Code(string(branch)) + ". That freeze has since ended or been replaced."
}

// YourFreezeLapsed tells of a freeze that never came into force.
func YourFreezeLapsed(branch queue.Branch) string {
	return Code(string(branch)) + " is not frozen: your freeze ran out or was ended before the queue got to it."
}

// YouUnfroze tells of a freeze that was ended.
func YouUnfroze(branch queue.Branch, frozenAgain bool) string {
	if frozenAgain {
		return "That freeze has ended, but another now holds " + Code(string(branch)) + "."
	}
	return Code(string(branch)) + " is no longer frozen."
}

// YouDequeued tells of a /dequeue that was obeyed.
func YouDequeued(n queue.Number) string { return "You took " + n.String() + " out of the queue." }

// YouRetried tells of a /retry that was obeyed.
func YouRetried(n queue.Number) string { return "You gave " + n.String() + " another try." }
