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
}

func newPostgres(t testing.TB) *postgres {
	t.Helper()
	control, err := exec.LookPath(filepath.Join(os.Getenv("SUBMIT_QUEUE_TEST_PG_BIN"), "pg_ctl"))
	if err != nil {
		testenv.Missing(t, "put PostgreSQL's initdb and pg_ctl on PATH, or name their folder in SUBMIT_QUEUE_TEST_PG_BIN")
	}
	// Another user could not enter t.TempDir, and a socket's path must be short.
	dir, err := os.MkdirTemp("", "pg-")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	p := &postgres{t: t, bin: filepath.Dir(control), dir: dir}
	if os.Geteuid() == 0 { // PostgreSQL refuses to run as root
		account, err := user.Lookup("postgres")
		must(t, err)
		uid, _ := strconv.Atoi(account.Uid) // numbers, on Linux
		gid, _ := strconv.Atoi(account.Gid)
		must(t, os.Chown(dir, uid, gid))
		p.as = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	}
	p.run("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-sync")
	p.start()
	t.Cleanup(func() { _ = p.command("pg_ctl", "stop", "--mode=immediate").Run() }) // it may be down already
	return p
}

func (p *postgres) url() string {
	return "postgres://postgres@/postgres?host=" + url.QueryEscape(p.dir)
}

func (p *postgres) start() {
	p.run("pg_ctl", "start", "--log=log", "--options=-c listen_addresses= -c fsync=off -k "+p.dir)
}

// crash stops it without a checkpoint or a word to its clients.
func (p *postgres) crash() { p.run("pg_ctl", "stop", "--mode=immediate") }

// hang stops its processes until the test ends, and leaves their connections open.
func (p *postgres) hang() {
	read := func(path string) []string {
		text, err := os.ReadFile(path)
		must(p.t, err)
		return strings.Fields(string(text))
	}
	stop := func(id string) {
		pid, err := strconv.Atoi(id)
		must(p.t, err)
		if syscall.Kill(pid, syscall.SIGSTOP) == nil { // a backend may have just ended
			p.t.Cleanup(func() { _ = syscall.Kill(pid, syscall.SIGCONT) })
		}
	}
	parent := read(filepath.Join(p.dir, "data", "postmaster.pid"))[0]
	stop(parent)
	for _, child := range read(filepath.Join("/proc", parent, "task", parent, "children")) {
		stop(child)
	}
}

func (p *postgres) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(p.bin, program), append(args, "--pgdata="+filepath.Join(p.dir, "data"))...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = p.dir, []string{"LC_ALL=C"}, &syscall.SysProcAttr{Credential: p.as}
	return cmd
}

func (p *postgres) run(program string, args ...string) {
	p.t.Helper()
	if out, err := p.command(program, args...).CombinedOutput(); err != nil {
		p.t.Fatalf("%s %s: %v\n%s", program, args[0], err, out)
	}
}
