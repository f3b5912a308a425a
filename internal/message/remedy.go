package message

import (
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/queue"
)

// Remedy is one way to remove a reason. Any one of a reason's remedies is enough.
type Remedy struct {
	Who Party `json:"who"`
	// People are those meant, where particular people are.
	People []queue.Login `json:"people,omitempty"`
	Action Action        `json:"action"`
	// Command is the comment of ActionComment, and Labels are those of ActionLabel and ActionUnlabel.
	Command string   `json:"command,omitempty"`
	Labels  []string `json:"labels,omitempty"`
	// Then is a command that must follow, unless Text says that waiting will do.
	Then string `json:"then,omitempty"`
	// Text says all that in words.
	Text string `json:"text"`
}

// Party is who can apply a remedy.
type Party string

// The parties.
const (
	PartyAnyone         Party = "anyone"
	PartyAuthor         Party = "author"
	PartyAuthorOrWriter Party = "author_or_writer"
	PartyWriter         Party = "writer"
	PartyReviewer       Party = "reviewer" // a writer other than the author
	PartyOwner          Party = "owner"    // in OWNERS
	PartyCodeOwner      Party = "code_owner"
	PartyPeople         Party = "people"
	PartyMaintainer     Party = "maintainer"
	PartyAdmin          Party = "admin"
	PartyOrganization   Party = "organization_owner"
	PartyDestination    Party = "destination_admin" // of a repository that a folder is published to
	PartyCI             Party = "ci_user"
	PartyOperator       Party = "operator"
)

var partyWords = map[Party]string{
	PartyAnyone:         "Anyone",
	PartyAuthor:         "Its author",
	PartyAuthorOrWriter: "Its author or someone with write access",
	PartyWriter:         "Someone with write access",
	PartyReviewer:       "Someone with write access other than its author",
	PartyOwner:          "An owner of the changed files",
	PartyCodeOwner:      "A code owner",
	PartyMaintainer:     "A maintainer or admin",
	PartyAdmin:          "An admin",
	PartyOrganization:   "An owner of the organization",
	PartyDestination:    "An admin of the destination",
	PartyCI:             "Someone with access to its CI",
	PartyOperator:       "Whoever runs this server",
}

// Action is the kind of thing that a remedy does.
type Action string

// The actions.
const (
	ActionComment  Action = "comment"
	ActionLabel    Action = "label" // taking it off first, if it is on
	ActionUnlabel  Action = "unlabel"
	ActionPush     Action = "push"
	ActionEdit     Action = "edit" // of the pull request, on GitHub
	ActionClose    Action = "close"
	ActionReview   Action = "review"
	ActionDismiss  Action = "dismiss"
	ActionRerun    Action = "rerun"
	ActionRules    Action = "rules"    // an edit of the rules file or of OWNERS, on the branch
	ActionSettings Action = "settings" // those of the repository, the App, the server or CI
)

// The remedies that several reasons share.
var (
	canUpdate         = can(PartyAuthor, ActionPush, "rebase it, or merge the branch into it")
	canReview         = can(PartyReviewer, ActionReview, "approve it in a review")
	canGrantWorkflows = can(PartyOperator, ActionSettings, "grant that in the App's settings, and have it accepted on the installation")
	canEndDryRun      = can(PartyOperator, ActionSettings, "switch `SUBMIT_QUEUE_DRY_RUN` off")
)

// can gives a remedy. Deed is the rest of a sentence that starts with the party and "can".
func can(who Party, action Action, deed string) Remedy {
	return Remedy{Who: who, Action: action, Text: partyWords[who] + " can " + deed + "."}
}

func canComment(who Party, command, purpose string) Remedy {
	r := can(who, ActionComment, "comment "+Code(command)+purpose)
	r.Command = command
	return r
}

func canLabel(who Party, action Action, labels []string, deed string) Remedy {
	r := can(who, action, deed)
	r.Labels = labels
	return r
}

func theLabels(labels []string) string {
	return agree(len(labels), "the label ", "the labels ") + Codes(labels)
}

// switchedOn reports whether the rules leave a command on, by its main spelling.
func switchedOn(rules config.Rules, command string) bool {
	return !slices.Contains(rules.Commands.Disabled, strings.TrimPrefix(command, "/"))
}

// because gives a reason from its cause, which is whole sentences, and its remedies.
func because(brief, cause string, remedies ...Remedy) Reason {
	r := Reason{Brief: brief, Text: cause, Remedies: remedies}
	for _, remedy := range remedies {
		r.Text += " " + remedy.Text
	}
	return r
}
