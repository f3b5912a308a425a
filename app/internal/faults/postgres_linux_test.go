package faults

import (
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/submit-queue/submit-queue/internal/testenv"
)

// postgres is a PostgreSQL server of one test's own, which may therefore be stopped. It listens
// only on a socket in its folder, so no port can be taken from it while it is down.
type postgres struct {
	t        testing.TB
	bin, dir string
	as       *syscall.Credential
	server   *exec.Cmd
}

func newPostgres(t testing.TB) *postgres {
	t.Helper()
	initdb, err := exec.LookPath(filepath.Join(os.Getenv("SUBMIT_QUEUE_TEST_PG_BIN"), "initdb"))
	if err != nil {
		testenv.Missing(t, "put PostgreSQL's programs on PATH, or name their folder in SUBMIT_QUEUE_TEST_PG_BIN")
	}
	// Another user could not enter t.TempDir, and a socket's path must be short.
	dir, err := os.MkdirTemp("", "pg-")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	p := &postgres{t: t, bin: filepath.Dir(initdb), dir: dir}
	if os.Geteuid() == 0 { // PostgreSQL refuses to run as root
		account, err := user.Lookup("postgres")
		must(t, err)
		uid, _ := strconv.Atoi(account.Uid) // numbers, on Linux
		gid, _ := strconv.Atoi(account.Gid)
		must(t, os.Chown(dir, uid, gid))
		p.as = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	}
	if out, err := p.command("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-sync").CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, out)
	}
	p.start()
	t.Cleanup(p.crash)
	return p
}

func (p *postgres) url() string {
	return "postgres://postgres@/postgres?host=" + url.QueryEscape(p.dir)
}

// start runs it as our child, and not through pg_ctl, so that it ends even with a test that times out.
func (p *postgres) start() {
	log, err := os.OpenFile(evidence(p.t, "postgres.log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	must(p.t, err)
	defer log.Close()
	p.server = p.command("postgres", "-c", "listen_addresses=", "-c", "fsync=off", "-k", p.dir)
	p.server.Stderr = log
	must(p.t, p.server.Start())
	eventually(p.t, patience, "PostgreSQL is ready", func() bool { return p.command("pg_isready", "--host="+p.dir).Run() == nil })
}

// crash stops it without a checkpoint or a word to its clients.
func (p *postgres) crash() {
	if p.server.Process.Signal(syscall.SIGQUIT) == nil { // it may be down already
		_ = p.server.Wait()
	}
}

// hang stops its processes until the test ends, and leaves their connections open.
func (p *postgres) hang() {
	stop := func(id string) {
		pid, err := strconv.Atoi(id)
		must(p.t, err)
		if syscall.Kill(pid, syscall.SIGSTOP) == nil { // a backend may have just ended
			p.t.Cleanup(func() { _ = syscall.Kill(pid, syscall.SIGCONT) })
		}
	}
	parent := strconv.Itoa(p.server.Process.Pid)
	stop(parent)
	children, err := os.ReadFile(filepath.Join("/proc", parent, "task", parent, "children"))
	must(p.t, err)
	for child := range strings.FieldsSeq(string(children)) {
		stop(child)
	}
}

func (p *postgres) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(p.bin, program), args...)
	cmd.Dir, cmd.Env = p.dir, []string{"LC_ALL=C", "PGDATA=" + filepath.Join(p.dir, "data"), "PGUSER=postgres"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: p.as, Pdeathsig: syscall.SIGQUIT}
	return cmd
}
