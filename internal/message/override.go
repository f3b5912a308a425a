package message

import (
	"errors"
	"fmt"

	"github.com/submit-queue/submit-queue/queue"
)

// What /override does, and who may use it.
const (
	EffectOverride       = "Excuses those checks on the head that you saw. The pull request is then tested alone, and its candidate must still pass every check."
	EffectOverrideCancel = "Withdraws all its overrides."
	WhoAdmins            = "an admin"
	DeniedNoAdmin        = "you do not have the admin role here"
)

// ErrNoCheck is wrong with an /override that stands alone.
var ErrNoCheck = errors.New("it names no check")

// TooManyChecks is wrong with a command that names more checks than the limit.
func TooManyChecks(limit int) error { return fmt.Errorf("it names more than %d checks", limit) }

// NotOverridable says that some of the names in an /override are not those of a head's checks.
func NotOverridable(unknown, known []string) string {
	if len(known) == 0 {
		return "had no effect, because no check is required of this head."
	}
	return fmt.Sprintf("had no effect, because %s %s not required of this head. You can override %s. Among several names, put one with spaces in double quotes.",
		Codes(unknown), agree(len(unknown), "is", "are"), Codes(known))
}

func overrideRefused(b queue.Blocker) Reason {
	return because("protection ignores the override", "The branch's protection requires "+Codes(b.Names)+" to pass on this head, so GitHub would still refuse the merge: "+
		"an override is only the queue's own record.",
		can(PartyAuthor, ActionPush, "push a fix"), can(PartyAdmin, ActionSettings, "change the protection"))
}

// overridden says who excused which check.
func overridden(o queue.Override) string { return Code(o.Check) + " by " + Code(string(o.By)) }
