package message

import (
	"fmt"

	"github.com/submit-queue/submit-queue/internal/proof"
)

// Spared says why a check did not run on what landed, as the rest of a sentence that starts with its name.
func Spared(item proof.Item) string {
	switch by := item.Proof; {
	case item.Standing == proof.Unneeded:
		return "was not needed: nothing that it reads has changed."
	case by.Candidate == 0:
		return fmt.Sprintf("had passed on the same inputs, on %s, the head of %s.", by.Commit, by.PR)
	default:
		return fmt.Sprintf("had passed on the same inputs, on %s, candidate %d.", by.Commit, by.Candidate)
	}
}
