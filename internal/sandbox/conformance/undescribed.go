package conformance

import (
	"encoding/json"
	"slices"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

// described cuts from a reply what GitHub is known to send although its description does not
// allow it: the repository policies among a branch's rules.
func described(op *operation, reply []byte) []byte {
	var rules []json.RawMessage
	if op.ID != "repos/get-branch-rules" || json.Unmarshal(reply, &rules) != nil {
		return reply
	}
	rest, _ := json.Marshal(slices.DeleteFunc(rules, func(text json.RawMessage) bool { // it has just been read as JSON
		var rule struct{ Type string }
		return json.Unmarshal(text, &rule) == nil && slices.Contains(sandbox.RepositoryPolicies(), rule.Type)
	}))
	return rest
}
