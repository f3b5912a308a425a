package message

// HelpHeading starts the table that answers /help.
const HelpHeading = "| Command | Who | Effect |\n|---|---|---|\n"

// What each command does, in Markdown whose only markup is `code`.
const (
	EffectLGTM             = "Gives `lgtm` to the head that you saw. A push takes it off."
	EffectLGTMCancel       = "Takes `lgtm` off."
	EffectApprove          = "Gives `approved`. With OWNERS files it approves the files that you own, and the label follows once all are covered."
	EffectApproveCancel    = "Takes `approved` off. With OWNERS files it withdraws only your own approval."
	EffectQueue            = "Gives each required label that you may give. " + effectAlone
	effectAlone            = "`alone` adds `queue/alone`, which keeps it out of batches."
	EffectDequeue          = "Takes the pull request out of the queue, by taking its required labels off as a push would."
	EffectHold             = "Adds `do-not-merge/hold`, which keeps it out of the queue."
	EffectUnhold           = "Lifts the hold."
	EffectRetry            = "Lets an ejected head that is still approved back into the queue."
	EffectRetest           = "Does what `/retry` does, and reruns the pull request's failed Actions jobs. It can start no other CI."
	EffectTry              = "Runs the queue's checks once on this head and the current branch, and reports. Nothing lands."
	EffectPriority         = "Sets its place in the queue. A critical fix goes first and alone; during a freeze, only if a maintainer or admin marked it."
	EffectFreeze           = "Stops landing on this branch, for a time such as `90m`, `2h` or `3d`, or until `/unfreeze`."
	EffectUnfreeze         = "Ends that freeze."
	EffectAssign           = "Assigns those people, or you."
	EffectUnassign         = "Unassigns those people, or you."
	EffectCC               = "Asks those people or teams (`@org/team`), or you, for a review."
	EffectUnCC             = "Withdraws those review requests, or yours."
	EffectCherryPick       = "Once this has merged, opens a pull request with the same change on each branch."
	EffectCherryPickCancel = "Withdraws the request for those branches, or for all."
	EffectRevert           = "Opens a pull request that undoes this merged one."
	EffectReleaseNoteNone  = "Says that this change needs no release note."
	EffectStatus           = "Says why this pull request has not merged."
	EffectHelp             = "Lists the commands."
)

// Who may use a command.
const (
	WhoAnyone            = "anyone"
	WhoMaintainers       = "a maintainer or admin"
	WhoWritersAndAuthor  = "the author, or anyone with write access"
	WhoWritersAndOwnHold = "anyone with write access, or the author for their own hold"
	WhoWritersButAuthor  = "anyone with write access but the author"
	WhoWriters           = "anyone with write access"
)
