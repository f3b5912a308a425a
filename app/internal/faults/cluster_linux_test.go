package faults

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/internal/sandbox"
	"github.com/submit-queue/submit-queue/internal/testenv"
)

// A deployment says how to run the server.
type deployment struct {
	// binary is by default today's build.
	binary string
	// postgres runs two replicas on PostgreSQL, instead of one process on SQLite.
	postgres bool
	resync   time.Duration
	env      []string
	// answered, if set, sees the server's answer to each delivery.
	answered func(*http.Response) error
}

// A cluster is the server's processes, behind a balancer that takes the sandbox's deliveries.
type cluster struct {
	replicas []*replica
	database *postgres
}

// newCluster starts no replica yet.
func newCluster(h hub, d deployment) *cluster {
	t, c := h.t, &cluster{}
	if d.binary == "" {
		var err error
		d.binary, err = buildServer()
		must(t, err)
	}
	env := append(h.Env(), "PATH="+os.Getenv("PATH"), "SUBMIT_QUEUE_LISTEN=127.0.0.1:0", "SUBMIT_QUEUE_RESYNC="+d.resync.String())
	count := 1
	if d.postgres {
		count, c.database = 2, newPostgres(t)
		env = append(env, "SUBMIT_QUEUE_DATABASE_URL="+c.database.url())
	}
	for i := range count {
		r := &replica{t: t, binary: d.binary, dir: t.TempDir()}
		r.env = append(append([]string{"SUBMIT_QUEUE_DATA_DIR=" + r.dir}, env...), d.env...)
		if d.postgres {
			r.env = append(r.env, "SUBMIT_QUEUE_GITHUB_URL="+relay(t, nil, func(out *http.Request) string {
				out.Header.Set(replicaHeader, strconv.Itoa(i))
				return strings.TrimPrefix(h.URL(), "http://")
			}))
		}
		var err error
		r.log, err = os.Create(evidence(t, fmt.Sprint(i, ".log")))
		must(t, err)
		t.Cleanup(r.end)
		c.replicas = append(c.replicas, r)
	}
	var turn atomic.Int64
	h.SetWebhook(relay(t, d.answered, func(*http.Request) string {
		first := int(turn.Add(1))
		for i := range count {
			if address := c.replicas[(first+i)%count].address(); address != "" {
				return address
			}
		}
		return ""
	}) + "/webhook")
	return c
}

// relay passes requests on to the address that route gives, and hangs up when that fails.
func relay(t testing.TB, answered func(*http.Response) error, route func(out *http.Request) (address string)) string {
	server := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite:        func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", route(r.Out) },
		ModifyResponse: answered,
		Transport:      &http.Transport{MaxIdleConnsPerHost: 32},
		ErrorHandler:   func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	})
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

// start starts all replicas together, so on a new database they race to migrate it.
func (c *cluster) start() {
	for _, r := range c.replicas {
		r.spawn()
	}
	for _, r := range c.replicas {
		r.awaitListening()
	}
}

func (c *cluster) sender(e sandbox.Exchange) *replica {
	i, _ := strconv.Atoi(e.RequestHeader.Get(replicaHeader)) // absent when there is only one
	return c.replicas[i]
}

// A replica is a data folder and the processes that serve from it, one after another.
type replica struct {
	t           testing.TB
	binary, dir string
	env         []string
	log         *os.File
	current     atomic.Pointer[process]
}

type process struct {
	*exec.Cmd
	// address is set before listening is closed, and exit before exited.
	address           string
	exit              error
	listening, exited chan struct{}
	// doomed says that we ended it, and stopped that we froze it.
	doomed, stopped atomic.Bool
}

func closed(c chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

var listeningLine = regexp.MustCompile(`msg=listening address=(\S+)`)

func (r *replica) spawn() {
	p := &process{Cmd: exec.Command(r.binary, "serve"), listening: make(chan struct{}), exited: make(chan struct{})}
	p.Env, p.SysProcAttr = r.env, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	stderr, err := p.StderrPipe()
	must(r.t, err)
	must(r.t, p.Start())
	r.current.Store(p)
	go func() {
		defer close(p.exited)
		r.follow(p, stderr)
		if p.exit = p.Wait(); !p.doomed.Load() {
			r.t.Errorf("a server exited by itself: %v", p.exit)
		}
	}()
}

// follow keeps a process's log until it ends.
func (r *replica) follow(p *process, stderr io.Reader) {
	const longestLine = 16 << 20
	lines := bufio.NewScanner(io.TeeReader(stderr, r.log))
	for lines.Buffer(nil, longestLine); lines.Scan(); {
		if testenv.TellsOfPanic(lines.Text()) {
			r.t.Errorf("a server panicked: %s", lines.Text())
		}
		if m := listeningLine.FindStringSubmatch(lines.Text()); m != nil && !closed(p.listening) {
			p.address = m[1]
			close(p.listening)
		}
	}
}

func (r *replica) awaitListening() {
	p := r.current.Load()
	eventually(r.t, patience, "the server listens", func() bool { return closed(p.listening) || closed(p.exited) })
}

func (r *replica) start() {
	r.spawn()
	r.awaitListening()
}

func (r *replica) alive() bool {
	p := r.current.Load()
	return p != nil && !closed(p.exited)
}

// address is where it answers, or "" if a balancer's health check would have taken it out.
func (r *replica) address() string {
	if p := r.current.Load(); p != nil && closed(p.listening) && !p.doomed.Load() && !p.stopped.Load() {
		return p.address
	}
	return ""
}

func (r *replica) signal(s syscall.Signal) *process {
	p := r.current.Load()
	if p.stopped.Store(s == syscall.SIGSTOP); s == syscall.SIGKILL || s == syscall.SIGTERM {
		p.doomed.Store(true)
	}
	fmt.Fprintf(r.log, "time=%s signal=%q\n", time.Now().Format(time.RFC3339Nano), s)
	_ = p.Process.Signal(s) // it may have exited already
	return p
}

func (r *replica) kill() { <-r.signal(syscall.SIGKILL).exited }

func (r *replica) end() {
	if r.alive() {
		r.kill()
	}
	if text, err := os.ReadFile(r.log.Name()); err == nil && r.t.Failed() {
		r.t.Logf("%s ends as follows:\n%s", r.log.Name(), text[max(0, len(text)-1000):])
	}
	_ = r.log.Close()
}
