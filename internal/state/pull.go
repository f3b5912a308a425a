package state

import (
	"time"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/proof"
	"github.com/submit-queue/submit-queue/queue"
)

// Stage is where a pull request stands with the queue.
type Stage string

// The stages.
const (
	StageWaiting Stage = "waiting" // it has blockers
	StageQueued  Stage = "queued"
	StageTesting Stage = "testing" // a candidate that contains it is running or has passed
	StageEjected Stage = "ejected"
	StageMerged  Stage = "merged"
	StageClosed  Stage = "closed"
)

// Pull is our record of a pull request.
type Pull struct {
	// Its Labels are as they will be once the outbox is empty.
	queue.Record

	// Queue is the served branch that it is headed for, or empty. For a stacked pull request
	// that is the base of the bottom one.
	Queue queue.Branch `json:"queue,omitempty"`
	// Bottom is that base where it has no queue, and is not the pull request's own.
	Bottom   queue.Branch    `json:"bottom,omitempty"`
	Stage    Stage           `json:"stage"`
	Blockers []queue.Blocker `json:"blockers,omitempty"`
	// Method and Way are how it would land.
	Method config.Method  `json:"method,omitempty"`
	Way    config.Landing `json:"way,omitempty"`
	// Approved is when we heard of its latest approval, and Since when it joined the queue.
	Approved time.Time `json:"approved,omitzero"`
	Since    time.Time `json:"since,omitzero"`
	// Place is Since as it was before a push. It gets that place back if its approval is kept through the push.
	Place time.Time `json:"place,omitzero"`
	// Tested says that it has been in a candidate since it joined.
	Tested bool `json:"tested,omitempty"`
	// AwaitsProbe says that it failed, and that its verdict waits for a run of the bare branch.
	AwaitsProbe bool `json:"awaits_probe,omitempty"`
	// Overdue is set while every run that could land it is overdue.
	Overdue *OverdueRun `json:"overdue,omitempty"`

	// Dormant says that it was open before we came, and that nobody has touched it since.
	Dormant bool `json:"dormant,omitempty"`
	// FollowedHead is the last head that someone approved or asked about.
	FollowedHead queue.SHA `json:"followed,omitempty"`
	Claims       Claims    `json:"claims,omitzero"` // about the head's checks

	Stale PullStale `json:"stale,omitzero"`
	// AuthorRole is read only where the author may count as an owner.
	AuthorRole queue.Role `json:"author_role,omitempty"`
	// AuthorInsider is read only where the author may count as an owner without write access.
	AuthorInsider *bool `json:"author_insider,omitempty"`
	// OwnerReviews are those of owners without write access. They approve files, and count as no review.
	OwnerReviews []queue.Review `json:"owner_reviews,omitempty"`
	// Vetted is what is known of the owners who have been suggested for this head.
	Vetted Vetted `json:"vetted,omitzero"`
	// LongLived says whether its head branch is one like develop, on which nothing counts as
	// stacked. It is nil until another pull request is based on that branch.
	LongLived *bool `json:"long_lived,omitempty"`
	// Conflicted says that needs-rebase is on by our doing.
	Conflicted bool `json:"conflicted,omitempty"`
	// Failures counts the passes in a row that could not read it, though they could its repository.
	Failures int `json:"failures,omitempty"`
	// Trouble says why it has been set aside for those failures, and RetryAt when it is read again.
	Trouble *Trouble  `json:"trouble,omitempty"`
	RetryAt time.Time `json:"retry_at,omitzero"`
	// NoNote says that someone has declared that it needs no release note.
	NoNote bool `json:"no_note,omitempty"`

	// Sightings say which head and base it had when, so that a late comment is tied to the right ones.
	Sightings queue.Sightings `json:"sightings,omitempty"`
	// Doubted is when we began to wait for the delivery that says which head a label is for.
	Doubted time.Time `json:"doubted,omitzero"`
	// NoImplicit stops the author from counting as an approver of the files that they own.
	NoImplicit bool `json:"no_implicit,omitempty"`
	// EarlierHeads list the files that owners saw, where their approvals have outlived a push.
	EarlierHeads []EarlierHead `json:"earlier_heads,omitempty"`
	// OthersHold is the hold of someone without write access, while Hold is a writer's.
	OthersHold *queue.Hold `json:"others_hold,omitempty"`
	// HoldLabellings counts the changes of the hold label in GitHub's log that have been taken in.
	HoldLabellings int `json:"hold_labellings,omitempty"`
	// Heard names the comments and reviews whose commands have been obeyed.
	Heard []string `json:"heard,omitempty"`
	// LastWritten holds when each topic was last written on, so that a late delivery cannot undo a newer one.
	LastWritten map[Topic]Timestamp `json:"words,omitempty"`
	// Removals counts how often we have taken off a label again, after the first time that LastWritten has.
	Removals map[Topic]int `json:"removals,omitempty"`
	// Answered holds when each person last had an answer to /status or /help.
	Answered map[string]time.Time `json:"answered,omitempty"`

	Strikes  Strikes         `json:"strikes,omitzero"`
	Ejection *queue.Ejection `json:"ejection,omitempty"`
	// Overruled holds the runs that ejected a head which was then let back in.
	Overruled *queue.Ejection `json:"overruled,omitempty"`
	Try       *Try            `json:"try,omitempty"`
	Stack     Stack           `json:"stack,omitzero"`
	Copies    []Copy          `json:"copies,omitempty"`
	OwnRun    proof.OwnRun    `json:"own_run,omitzero"`
	Receipt   *Receipt        `json:"receipt,omitempty"`
	Picking   Picking         `json:"picking,omitzero"`

	// Misfired is a head whose candidates run every check, since sparing some has spoilt a run.
	Misfired queue.SHA `json:"misfired,omitempty"`
	// Strayed says that GitHub merged it into a base that was chosen during our merge call.
	Strayed bool `json:"strayed,omitempty"`

	// Unheard are the events in which people said something on it, in the order written. They stay
	// in the inbox until they have been heard.
	Unheard []Event `json:"-"`
	Outbox  Outbox  `json:"outbox,omitempty"`
	Report  Report  `json:"report,omitzero"`
	// Settled says that it is closed and needs nothing more, so a reconcile does not load it.
	Settled bool `json:"settled,omitempty"`
}

// PullStale says which parts of a record must be read again. Deliveries and resyncs set these
// flags and only a successful read clears one, so a failed read is never forgotten.
type PullStale struct {
	Pull         bool `json:"pull,omitempty"`
	Change       bool `json:"change,omitempty"`
	Checks       bool `json:"checks,omitempty"`
	Reviews      bool `json:"reviews,omitempty"`
	Roles        bool `json:"roles,omitempty"`
	Dependencies bool `json:"dependencies,omitempty"`
	// Stops says that its reviews are to be searched for stops whose deliveries have not come.
	Stops bool `json:"stops,omitempty"`
}

// Live reports whether it is open and has not landed.
func (p *Pull) Live() bool { return p.State == queue.PullOpen && p.Receipt == nil }

// Ready reports whether it is an entry of its queue.
func (p *Pull) Ready() bool { return p.Live() && (p.Stage == StageQueued || p.Stage == StageTesting) }

// Strikes counts the runs of a head in a row that a set-up fault made void.
type Strikes struct {
	Count int `json:"count"`
	// Size is how many pull requests the last of those runs tested.
	Size int           `json:"size,omitempty"`
	Last queue.Blocker `json:"last"`
	At   time.Time     `json:"at"`
}

// Vetted sorts owners by whether their approval would count.
type Vetted struct {
	Able   []queue.Login `json:"able,omitempty"`
	Unable []queue.Login `json:"unable,omitempty"`
}

// Try is a writer's request for one run of a head that never lands.
type Try struct {
	Head queue.SHA   `json:"head"`
	By   queue.Login `json:"by"`
}

// Stack is what it takes to carry a stacked pull request's approval to a new base.
type Stack struct {
	// Head is the approved head, and Range its own commits when it was approved.
	Head  queue.SHA   `json:"head,omitempty"`
	Range []queue.SHA `json:"range,omitempty"`
	// We are moving it from Base to Retarget, since its parent has merged with the commits in Landed.
	Base     queue.Branch `json:"base,omitempty"`
	Retarget queue.Branch `json:"retarget,omitempty"`
	Landed   []queue.SHA  `json:"landed,omitempty"`
}

// Copy says that some of a pull request's commits have landed with another pull request, squashed
// or rebased. The branch then has their changes, but git cannot tell.
type Copy struct {
	PR      queue.Number `json:"pr"`
	Commits []queue.SHA  `json:"commits"`
	// As is the commit at which that landing left the branch.
	As queue.SHA `json:"as"`
}

// Picking is what the queue's lane keeps of a pull request for the sake of LanePicks.
type Picking struct {
	// Asked says that someone has spoken of picking or reverting it.
	Asked bool `json:"asked,omitempty"`
	// Told is its state as LanePicks last heard it.
	Told queue.PullState `json:"told,omitempty"`
	// Labels are those of its cherrypick/ labels that have been dealt with.
	Labels []string `json:"labels,omitempty"`
}

// Receipt records how the queue landed a pull request.
type Receipt struct {
	// Recalled says that it was rebuilt from GitHub, which knows nothing of the approvals or the run.
	Recalled bool `json:"recalled,omitempty"`

	Head      queue.SHA        `json:"head"`
	Approvals queue.Approvals  `json:"approvals"`
	Overrides []queue.Override `json:"overrides,omitempty"`
	Method    config.Method    `json:"method"`
	Way       config.Landing   `json:"way"`
	// The branch went from Before to After for this pull request.
	Before    queue.SHA         `json:"before"`
	After     queue.SHA         `json:"after"`
	Candidate queue.CandidateID `json:"candidate"`
	Tested    queue.SHA         `json:"tested"`
	Checks    []queue.Check     `json:"checks"`
	// Spared are the checks that did not run on Tested, with what stood for each.
	Spared   []proof.Item `json:"spared,omitempty"`
	Sentence string       `json:"sentence"`
	// Interrupted says why its batch stopped landing halfway.
	Interrupted string    `json:"interrupted,omitempty"`
	At          time.Time `json:"at"`
	// Closed says that GitHub did not mark it as merged, so we closed it.
	Closed bool `json:"closed,omitempty"`
	// Tidied says that its branch has been deleted, or is in use and stays.
	Tidied bool `json:"tidied,omitempty"`
}

// WriteKind is a kind of change to a pull request on GitHub.
type WriteKind string

// The kinds of write. The comments say which fields of Write are set.
const (
	WriteLabel        WriteKind = "label"          // Text, After
	WriteUnlabel      WriteKind = "unlabel"        // the same
	WriteComment      WriteKind = "comment"        // Text, Key
	WriteStatus       WriteKind = "status"         // Text: who asked; Key
	WriteReaction     WriteKind = "reaction"       // Comment and OnLine, or neither for the description
	WriteAssign       WriteKind = "assign"         // Names; Text: the command; Key
	WriteUnassign     WriteKind = "unassign"       // the same
	WriteCC           WriteKind = "cc"             // the same
	WriteUnCC         WriteKind = "uncc"           // the same
	WriteMilestone    WriteKind = "milestone"      // Names: the title, or none to clear it; Text: the command; Key
	WriteRerun        WriteKind = "rerun"          // Text: the head; to be answered, Key, Names: who asked, Comment and OnLine
	WriteRetarget     WriteKind = "retarget"       // Text: the base
	WriteAutoMergeOff WriteKind = "auto_merge_off" //
	WriteClose        WriteKind = "close"          //
	WriteDeleteBranch WriteKind = "delete_branch"  //
)

// Write is a change that we have decided on and not yet made.
type Write struct {
	Kind    WriteKind       `json:"kind"`
	Text    string          `json:"text,omitempty"`
	Names   []string        `json:"names,omitempty"`
	Comment queue.CommentID `json:"comment,omitempty"`
	OnLine  bool            `json:"on_line,omitempty"`
	// Key tells a comment from all others on the pull request.
	Key string `json:"key,omitempty"`
	// After is when the pull request had last changed as this was decided, by GitHub's clock.
	After time.Time `json:"after,omitzero"`
	// Tried says that it may have been made already, so the next attempt must look first.
	Tried    bool `json:"tried,omitempty"`
	Failures int  `json:"failures,omitempty"`
	// Counted says that this taking off of a label is in the record, however often it is tried.
	Counted bool `json:"counted,omitempty"`
}

// Labels reports whether it puts a label on or takes one off.
func (w Write) Labels() bool { return w.Kind == WriteLabel || w.Kind == WriteUnlabel }

// Report is our check run on a head, as GitHub last took it.
type Report struct {
	Head      queue.SHA        `json:"head"`
	ID        queue.CheckRunID `json:"id,omitempty"`
	Digest    string           `json:"digest,omitempty"`
	Completed bool             `json:"completed,omitempty"`
	// Overshadowed says that another pull request's success on the same head shows in its place.
	Overshadowed bool `json:"overshadowed,omitempty"`
	// Tried says that a newer report may have been made, so the next attempt must look first.
	Tried bool `json:"tried,omitempty"`
}

// EarlierHead is a head that an owner approved, and that a push has since replaced.
type EarlierHead struct {
	Head queue.SHA `json:"head"`
	// Files are those that it changed on Queue. There are none if git no longer has the head.
	Queue queue.Branch `json:"queue"`
	Files []string     `json:"files,omitempty"`
}
