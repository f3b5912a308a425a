package message

import (
	"fmt"

	"github.com/submit-queue/submit-queue/queue"
)

// RecalledComment stands in for a receipt that was lost before it could be posted.
func RecalledComment(after queue.SHA) string {
	return fmt.Sprintf("The queue landed this pull request as %s, and has since lost its record of the run. It will not be merged again.", after)
}
