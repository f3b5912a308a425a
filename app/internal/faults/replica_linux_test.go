package faults

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

// at signals the first replica to make a certain call, before it has the answer. The function
// that it returns waits for that replica.
func (tr *trial) at(match func(sandbox.Exchange) bool, signal syscall.Signal) func() *replica {
	var once sync.Once
	var hit atomic.Pointer[replica]
	tr.Observe(sandbox.Observer{Exchange: func(e sandbox.Exchange) {
		if e.App && match(e) {
			once.Do(func() {
				tr.cluster.sender(e).signal(signal)
				hit.Store(tr.cluster.sender(e))
			})
		}
	}})
	return func() *replica {
		eventually(tr.t, patience, "a replica makes the call", func() bool { return hit.Load() != nil })
		return hit.Load()
	}
}

// plainTrial has one repository, which merges and lands in the given way.
func plainTrial(t *testing.T, d deployment, landing string) (*trial, *project) {
	tr := newTrial(t, d)
	return tr, tr.found(charter{method: "merge", landing: landing})
}

func (p *pull) hasReceipt() bool { return len(p.thread().with("Landed: ")) > 0 }

func TestAKilledReplicasQueueMovesAgain(t *testing.T) {
	onProcesses(t)
	tr, project := plainTrial(t, deployment{postgres: true}, "fast-forward")
	killed := tr.at(func(e sandbox.Exchange) bool { return isLanding(e.Call) }, syscall.SIGKILL)
	first := tr.open(project.repo, "a").approve()
	killed()

	t.Log("it was replaced after", eventually(t, patience, "the other replica finishes the landing", first.hasReceipt))
	eventually(t, patience, "it lands another", tr.open(project.repo, "b").approve().merged)
	project.wantNoViolation()
}

func TestAHungReplicaIsReplacedAndWakesHarmlessly(t *testing.T) {
	onProcesses(t)
	// Each moment is the last read before a write that must not be made twice.
	for name, moment := range map[string]func(tr *trial, repo string) func(sandbox.Exchange) bool{
		"about to merge": func(tr *trial, repo string) func(sandbox.Exchange) bool {
			var green atomic.Bool
			return func(e sandbox.Exchange) bool {
				if strings.HasSuffix(e.Path, "/permission") && slices.ContainsFunc(tr.Branches(repo), isCandidate) {
					green.Store(true) // it is confirming the approvals
				}
				return green.Load() && e.Git && e.Method == http.MethodPost
			}
		},
		"about to comment again": func(tr *trial, _ string) func(sandbox.Exchange) bool {
			var failed atomic.Bool
			tr.Intercept(func(c sandbox.Call) sandbox.Fault {
				if isComment(c) && !failed.Swap(true) {
					return sandbox.Fault{Status: http.StatusBadGateway}
				}
				return sandbox.Fault{}
			})
			return func(e sandbox.Exchange) bool { return strings.HasSuffix(e.Path, "/comments") && !e.Write() }
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tr, project := plainTrial(t, deployment{postgres: true}, "api")
			frozen := tr.at(moment(tr, project.repo), syscall.SIGSTOP)
			p := tr.open(project.repo, "a").approve()
			sleeper := frozen()
			t.Log("it was replaced after", eventually(t, patience, "the other replica finishes the work", p.hasReceipt))

			for _, r := range tr.cluster.replicas {
				if r != sleeper {
					<-r.signal(syscall.SIGTERM).exited
				}
			}
			before := len(tr.Calls())
			sleeper.signal(syscall.SIGCONT)
			eventually(t, patience, "the woken replica lands another", tr.open(project.repo, "b").approve().merged)
			for _, c := range tr.Calls()[before:] {
				if c.App && c.Write() && (c.Path == p.path()+"/merge" || c.Path == p.issue("/comments")) {
					t.Errorf("on waking it sent %s %s", c.Method, c.Path)
				}
			}
			project.wantNoViolation()
		})
	}
}

func TestSIGTERMFinishesALanding(t *testing.T) {
	onProcesses(t)
	tr, project := plainTrial(t, deployment{}, "fast-forward")
	server := tr.cluster.replicas[0]
	address := server.address()
	pushing, proceed := make(chan struct{}), make(chan struct{})
	hold := sync.OnceFunc(func() {
		close(pushing)
		select {
		case <-proceed:
		case <-t.Context().Done():
		}
	})
	// The push that follows the candidate's is the landing. It is held before git has sent anything.
	tr.Intercept(func(c sandbox.Call) sandbox.Fault {
		if c.Query.Get("service") == "git-receive-pack" && slices.ContainsFunc(tr.Branches(project.repo), isCandidate) {
			hold()
		}
		return sandbox.Fault{}
	})
	p := tr.open(project.repo, "a").approve()
	eventually(t, patience, "the landing begins", func() bool { return closed(pushing) })

	stopping := server.signal(syscall.SIGTERM)
	eventually(t, patience, "the server stops listening", func() bool { return statusOf(t, address, "/healthz") == 0 })
	close(proceed)
	if <-stopping.exited; stopping.exit != nil || !p.merged() {
		t.Fatalf("the server exited with %v, and merged is %v", stopping.exit, p.merged())
	}
	server.start()
	eventually(t, patience, "it has its receipt", p.hasReceipt)
	project.wantNoViolation()
}

func TestSIGTERMDoesNotWaitForADatabaseThatHangs(t *testing.T) {
	onProcesses(t)
	tr, project := plainTrial(t, deployment{postgres: true}, "fast-forward")
	eventually(t, patience, "it is at work", tr.open(project.repo, "a").approve().hasReceipt)
	tr.cluster.database.hang()

	stopping := tr.cluster.replicas[0].signal(syscall.SIGTERM)

	t.Log("it exited after", eventually(t, patience, "the server exits", func() bool { return closed(stopping.exited) }))
}

func TestAnUnreachableDatabaseRefusesDeliveriesAndLosesNone(t *testing.T) {
	onProcesses(t)
	tr, project := plainTrial(t, deployment{postgres: true}, "fast-forward")
	p := tr.open(project.repo, "a")
	eventually(t, patience, "the bot has seen it", func() bool { return p.check() != "" })
	var delivery atomic.Pointer[sandbox.Delivery]
	tr.Observe(sandbox.Observer{Delivery: func(d sandbox.Delivery) {
		if d.Event == "issue_comment" {
			delivery.CompareAndSwap(nil, &d)
		}
	}})

	tr.cluster.database.crash()
	p.say("/queue")
	must(t, tr.Drain(t.Context()))
	for _, r := range tr.cluster.replicas {
		got := []int{statusOf(t, r.address(), "/healthz"), statusOf(t, r.address(), "/readyz"), tr.deliver(r, *delivery.Load()) / 100 * 100}
		if want := []int{200, 503, 500}; !slices.Equal(got, want) {
			t.Errorf("/healthz, /readyz and the class of /webhook are %v, want %v", got, want)
		}
	}

	tr.cluster.database.start()
	for _, r := range tr.cluster.replicas {
		eventually(t, patience, "it is ready again", func() bool { return statusOf(t, r.address(), "/readyz") == http.StatusOK })
	}
	eventually(t, patience, "the command takes effect", p.merged)
	project.wantNoViolation()
}

// deliver sends a delivery to one replica, and returns the status of its answer.
func (tr *trial) deliver(r *replica, d sandbox.Delivery) int {
	request, err := http.NewRequest(http.MethodPost, "http://"+r.address()+"/webhook", bytes.NewReader(d.Body))
	must(tr.t, err)
	mac := hmac.New(sha256.New, []byte(tr.WebhookSecret()))
	mac.Write(d.Body)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-GitHub-Delivery", d.GUID)
	request.Header.Set("X-GitHub-Event", d.Event)
	request.Header.Set("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	return send(request)
}

func statusOf(t testing.TB, address, path string) int {
	request, err := http.NewRequest(http.MethodGet, "http://"+address+path, nil)
	must(t, err)
	return send(request)
}

// send returns the answer's status, or 0 if there is none.
func send(request *http.Request) int {
	reply, err := (&http.Client{Timeout: patience}).Do(request)
	if err != nil {
		return 0
	}
	defer reply.Body.Close()
	return reply.StatusCode
}
