package message

import "errors"

// What /milestone does.
const (
	EffectMilestone      = "Sets its milestone to the open one with that title."
	EffectMilestoneClear = "Takes its milestone off."
)

// ErrNoMilestone is wrong with a /milestone that stands alone.
var ErrNoMilestone = errors.New("it names no milestone")

// NoSuchMilestone answers a /milestone whose title is none of the open ones.
func NoSuchMilestone(command string, open []string) string {
	if len(open) == 0 {
		return Code(command) + " had no effect, because this repository has no open milestone. Create it on GitHub first."
	}
	return Code(command) + " had no effect, because no open milestone has that title. " + agree(len(open), "There is ", "There are ") + Codes(open) + "."
}
