package faults

import (
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

// replicaHeader tells the sandbox's observers which replica made a request.
const replicaHeader = "X-Replica"

// A witness keeps each repository's chronicle. It takes the acts from the deliveries as the
// sandbox makes them, which is in order and before any is lost.
type witness struct {
	hub

	mu    sync.Mutex
	repos map[string]*record
	// pending has, for each delivery that is not acknowledged yet, where its acts stand.
	pending map[string][]place
}

type place struct {
	in    *record
	order int
}

// A record is a chronicle that is being written.
type record struct {
	chronicle
	// latest has each pull request's last act, and news how often it or its check has changed.
	latest map[int]act
	news   map[int]int
	// pullOf finds a pull request by any of its heads.
	pullOf map[string]int
}

// newWitness must be called before anything is pushed.
func newWitness(h hub) *witness {
	w := &witness{hub: h, repos: map[string]*record{}, pending: map[string][]place{}}
	h.Intercept(func(c sandbox.Call) sandbox.Fault {
		w.noteCall(sandbox.Exchange{Call: c})
		return sandbox.Fault{}
	})
	h.Observe(sandbox.Observer{Exchange: w.noteCall, Delivery: w.noteDelivery})
	return w
}

// record needs the lock.
func (w *witness) record(repo string) *record {
	if w.repos[repo] == nil {
		w.repos[repo] = &record{latest: map[int]act{}, news: map[int]int{}, pullOf: map[string]int{}}
	}
	return w.repos[repo]
}

func (w *witness) chronicle(repo string) chronicle {
	w.mu.Lock()
	defer w.mu.Unlock()
	c := w.record(repo).chronicle
	c.acts = slices.Clone(c.acts) // acknowledgements change them; the rest only grows
	return c
}

// news counts the changes of a pull request, so that people need not poll the API.
func (w *witness) news(p *pull) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.record(p.repo).news[p.number]
}

// forget frees a chronicle that has been audited.
func (w *witness) forget(repo string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.repos, repo)
}

// acknowledge notes that the server has answered a delivery with success.
func (w *witness) acknowledge(guid string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, p := range w.pending[guid] {
		p.in.acts[p.order].acknowledged = time.Now()
	}
	delete(w.pending, guid)
}

var repoPath = regexp.MustCompile(`^(?:/repos)?/(acme/[\w-]+)(?:\.git)?(/.*)$`)

// locate splits the path of a call into its repository and the rest. Both are empty if it is not within one.
func locate(c sandbox.Call) (repo, path string) {
	if m := repoPath.FindStringSubmatch(c.Path); m != nil {
		return m[1], m[2]
	}
	return "", ""
}

func (w *witness) noteCall(e sandbox.Exchange) {
	repo, path := locate(e.Call)
	if !e.App || repo == "" {
		return
	}
	var reply struct {
		Head   string `json:"head_sha"`
		Output struct{ Title, Summary string }
	}
	if e.Write() && strings.HasPrefix(path, "/check-runs") {
		_ = json.Unmarshal(e.Reply, &reply) // there is none as the call begins
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	r, now := w.record(repo), time.Now()
	r.calls = append(r.calls, call{
		at: now, method: e.Method, path: path, git: e.Git, opensPush: e.Query.Get("service") == "git-receive-pack", refs: e.Refs,
		status: e.Status, replica: e.RequestHeader.Get(replicaHeader),
	})
	if reply.Head != "" {
		r.checks = append(r.checks, check{now, reply.Head, reply.Output.Title, reply.Output.Summary})
		r.news[r.pullOf[reply.Head]]++
	}
}

func (w *witness) noteDelivery(d sandbox.Delivery) {
	read := readers[d.Event]
	if read == nil || d.Redelivery {
		return
	}
	var p payload
	if err := json.Unmarshal(d.Body, &p); err != nil {
		w.t.Errorf("read a delivery of %s: %v", d.Event, err)
	}
	byBot := p.Sender.Login == w.BotLogin()
	w.mu.Lock()
	defer w.mu.Unlock()
	if p.Repository.Name == dotGitHub {
		w.noteWindow(p)
		return
	}
	r, number := w.record(p.Repository.Name), cmp.Or(p.Pull.Number, p.Issue.Number)
	r.news[number]++
	for _, a := range read(p, byBot) {
		a.order, a.who, a.byBot, a.number, a.seen = len(r.acts), p.Sender.Login, byBot, number, time.Now()
		if number != 0 { // a comment names no head or base
			a.head, a.base = cmp.Or(p.Pull.Head.SHA, r.latest[number].head), cmp.Or(p.Pull.Base.Ref, r.latest[number].base)
			r.latest[number], r.pullOf[a.head] = a, number
		}
		r.acts = append(r.acts, a)
		w.pending[d.GUID] = append(w.pending[d.GUID], place{r, a.order})
	}
}

// A payload has what the readers need of any delivery.
type payload struct {
	Action, Ref, After, SHA, State, Context string

	Repository struct {
		Name string `json:"full_name"`
	}
	Sender struct{ Login string }
	Commit struct{ Message string } `json:"head_commit"`
	Pull   livePull                 `json:"pull_request"`
	Issue  livePull
	Label  struct{ Name string }

	Changes struct {
		Base struct{ Ref struct{ From string } }
	}
	Comment, Review struct {
		Body, State string
		Head        string `json:"commit_id"`
	}

	Run struct {
		Head       string `json:"head_sha"`
		Conclusion string
	} `json:"workflow_run"`
	Job struct {
		Head             string `json:"head_sha"`
		Name, Conclusion string
	} `json:"check_run"`
}

// readers turn each event into acts.
var readers = map[string]func(p payload, byBot bool) acts{
	"pull_request":                readPull,
	"issue_comment":               readComment,
	"pull_request_review_comment": readComment,
	"pull_request_review":         readReview,
	"issues":                      readIssue,

	"push": func(p payload, _ bool) acts { return acts{{verb: moved, text: p.Ref, head: p.After}} },
	"status": func(p payload, _ bool) acts {
		return acts{{verb: judged, text: p.State, head: p.SHA}, {verb: ended, text: p.State, head: p.SHA, check: p.Context}}
	},
	"check_run": func(p payload, byBot bool) acts {
		if byBot || p.Action != "completed" {
			return nil
		}
		return acts{{verb: ended, text: p.Job.Conclusion, head: p.Job.Head, check: p.Job.Name}}
	},
	"workflow_run": func(p payload, _ bool) acts {
		return acts{{verb: judged, text: cmp.Or(p.Run.Conclusion, "pending"), head: p.Run.Head}}
	},
}

func readPull(p payload, _ bool) acts {
	switch former := p.Changes.Base.Ref.From; {
	case p.Action == "opened":
		return acts{{verb: opened, text: p.Pull.Head.Ref}}
	case p.Action == "synchronize":
		return acts{{verb: pushed}}
	case p.Action == "closed":
		return acts{{verb: shut}}
	case p.Action == "labeled":
		return acts{{verb: labelled, text: p.Label.Name}}
	case p.Action == "unlabeled":
		return acts{{verb: unlabelled, text: p.Label.Name}}
	case p.Action == "auto_merge_enabled":
		return acts{{verb: labelled, text: autoMerge}}
	case p.Action == "auto_merge_disabled":
		return acts{{verb: unlabelled, text: autoMerge}}
	case former != "":
		return acts{{verb: retargeted, text: former}}
	default:
		return nil
	}
}

func readComment(p payload, byBot bool) acts {
	switch {
	case p.Action != "created":
		return nil
	case byBot:
		return acts{{verb: told, text: p.Comment.Body}}
	default:
		return readCommands(p.Comment.Body)
	}
}

func readReview(p payload, _ bool) acts {
	switch p.Review.State {
	case "approved":
		return acts{{verb: reviewed, text: p.Review.Head}}
	case "changes_requested":
		return acts{{verb: objected}}
	case "dismissed":
		return acts{{verb: dismissed}}
	default:
		return readCommands(p.Review.Body)
	}
}

func readCommands(text string) (found acts) {
	for line := range strings.SplitSeq(text, "\n") {
		if strings.HasPrefix(line, "/") {
			found = append(found, act{verb: commanded, text: line})
		}
	}
	return found
}

func readIssue(p payload, _ bool) acts {
	switch {
	case p.Label.Name == blockerLabel && p.Action == "labeled":
		return acts{{verb: blocked}}
	case p.Issue.has(blockerLabel) && p.Action == "closed":
		return acts{{verb: unblocked}}
	default:
		return nil
	}
}

// acknowledging notes the successful answers of a webhook.
func (w *witness) acknowledging(reply *http.Response) error {
	if reply.StatusCode < http.StatusMultipleChoices {
		w.acknowledge(reply.Request.Header.Get("X-GitHub-Delivery"))
	}
	return nil
}
