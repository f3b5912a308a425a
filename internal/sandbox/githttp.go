package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/submit-queue/submit-queue/internal/sandbox/internal/odb"
)

// The sandbox speaks git's smart HTTP protocol itself wherever only refs are
// concerned, so a push or a fetch starts git once, for the pack.

const (
	uploadPack  = "git-upload-pack"
	receivePack = "git-receive-pack"
	flush       = "0000"
)

var errMalformedPacket = errors.New("malformed pkt-line")

func packet(format string, args ...any) string {
	line := fmt.Sprintf(format, args...)
	return fmt.Sprintf("%04x%s", len(line)+4, line)
}

// readPackets returns the lines before the first flush, and what follows it.
func readPackets(data []byte) (lines []string, rest []byte, err error) {
	for len(data) >= 4 {
		size, err := strconv.ParseUint(string(data[:4]), 16, 16)
		switch {
		case err != nil || int(size) > len(data):
			return nil, nil, errMalformedPacket
		case size == 0:
			return lines, data[4:], nil
		case size < 4: // a delimiter
			data = data[4:]
		default:
			lines, data = append(lines, strings.TrimSuffix(string(data[4:size]), "\n")), data[size:]
		}
	}
	return nil, nil, errMalformedPacket
}

func (c *call) serveGit() {
	service, advertise := path.Base(c.r.URL.Path), c.r.Method == http.MethodGet
	kind := "result"
	if advertise {
		service, kind = c.query("service"), "advertisement"
	}
	reply, err := c.answerGit(service, advertise)
	if err != nil {
		e, ok := errors.AsType[*Error](err)
		if !ok {
			e = refuse(http.StatusBadRequest, "%v", err)
		}
		if c.status = e.Status; c.status == http.StatusUnauthorized {
			c.header.Set("WWW-Authenticate", `Basic realm="GitHub"`)
		}
		c.send(raw{"text/plain; charset=utf-8", []byte(e.Message + "\n")})
		return
	}
	c.status = http.StatusOK
	c.header.Set("Cache-Control", "no-cache")
	c.send(raw{"application/x-" + service + "-" + kind, reply})
}

func (c *call) admitGit(service string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.repo = c.repository(c.vars["owner"] + "/" + strings.TrimSuffix(c.vars["repo"], ".git"))
	wanted := reading("contents")
	if service == receivePack {
		wanted = writing("contents", RoleWrite)
	}
	switch visible := c.repo != nil && c.who.sees(c.repo); {
	case service != uploadPack && service != receivePack:
		return refuse(http.StatusForbidden, "Please upgrade your git client.")
	case errors.Is(c.authErr, errSuspended):
		return c.authErr
	case errors.Is(c.authErr, errYoungToken) && wanted.write: // in the words of a lasting refusal
		return refuse(http.StatusForbidden, "Write access to repository not granted.")
	case errors.Is(c.authErr, errYoungToken):
		return refuse(http.StatusNotFound, "Repository not found.")
	case c.authErr != nil, c.who.account == nil && (wanted.write || !visible):
		return refuse(http.StatusUnauthorized, "Invalid username or token. Password authentication is not supported for Git operations.")
	case !visible:
		return refuse(http.StatusNotFound, "Repository not found.")
	case c.who.authorize(c.repo, wanted) != nil:
		return refuse(http.StatusForbidden, "Permission to %s.git denied to %s.", c.repo.fullName(), c.who.name())
	}
	return nil
}

func (c *call) answerGit(service string, advertise bool) ([]byte, error) {
	if err := c.admitGit(service); err != nil {
		return nil, err
	}
	greeting := packet("# service=%s\n", service) + flush
	v2 := strings.Contains(c.r.Header.Get("Git-Protocol"), "version=2")
	switch {
	case service == receivePack && advertise:
		return []byte(greeting + c.advertiseForPush()), nil
	case service == receivePack:
		return c.receive()
	case advertise && v2:
		capabilities := []string{"version 2", "agent=git/sandbox", "ls-refs=unborn", "fetch=shallow filter", "object-format=sha1"}
		return []byte(greeting + strings.Join(each(capabilities, func(s string) string { return packet("%s\n", s) }), "") + flush), nil
	case advertise:
		refs, err := c.runUploadPack(false, "--advertise-refs")
		return append([]byte(greeting), refs...), err
	}
	if lines, _, err := readPackets(c.body); err == nil && slices.Contains(lines, "command=ls-refs") {
		return c.listRefsForFetch(lines), nil
	}
	return c.runUploadPack(v2)
}

func (c *call) runUploadPack(v2 bool, flags ...string) ([]byte, error) {
	cmd := odb.Git(c.r.Context(), c.repo.dir, slices.Concat([]string{"upload-pack", "--stateless-rpc"}, flags, []string{"."})...)
	if v2 {
		cmd.Env = append(cmd.Env, "GIT_PROTOCOL=version=2")
	}
	cmd.Stdin = bytes.NewReader(c.body)
	out, err := cmd.Output()
	if err != nil && len(out) == 0 { // otherwise git has told the client itself
		return nil, fmt.Errorf("git upload-pack: %w", err)
	}
	return out, nil
}

func (c *call) listRefsForFetch(arguments []string) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	var prefixes []string
	for _, argument := range arguments {
		if prefix, ok := strings.CutPrefix(argument, "ref-prefix "); ok {
			prefixes = append(prefixes, prefix)
		}
	}
	wanted := func(ref string) bool {
		return prefixes == nil || slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(ref, prefix) })
	}
	var out []byte
	if head := heads + c.repo.defaultBranch; wanted("HEAD") {
		if at, ok := c.repo.refs[head]; ok {
			out = append(out, packet("%s HEAD symref-target:%s\n", at, head)...)
		} else if slices.Contains(arguments, "unborn") {
			out = append(out, packet("unborn HEAD symref-target:%s\n", head)...)
		}
	}
	for _, ref := range filter(c.repo.refNames(""), wanted) {
		at, peeled := c.repo.refs[ref], ""
		if commit := c.repo.peel(at); commit != nil && commit.SHA != at {
			peeled = " peeled:" + string(commit.SHA)
		}
		out = append(out, packet("%s %s%s\n", at, ref, peeled)...)
	}
	return append(out, flush...)
}

func (c *call) advertiseForPush() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	capabilities := "\x00report-status delete-refs side-band-64k quiet atomic ofs-delta object-format=sha1 agent=git/sandbox"
	var out strings.Builder
	for _, ref := range c.repo.refNames("") {
		if !strings.HasPrefix(ref, "refs/pull/") {
			out.WriteString(packet("%s %s%s\n", c.repo.refs[ref], ref, capabilities))
			capabilities = ""
		}
	}
	if capabilities != "" {
		out.WriteString(packet("%s capabilities^{}%s\n", odb.Zero, capabilities))
	}
	return out.String() + flush
}

type push struct {
	commands     []refCommand
	capabilities []string
	pack         []byte
}

func parsePush(body []byte) (push, error) {
	lines, pack, err := readPackets(body)
	p := push{pack: pack}
	present := func(field string) sha {
		if sha(field) == odb.Zero {
			return ""
		}
		return sha(field)
	}
	for _, line := range lines {
		line, capabilities, _ := strings.Cut(line, "\x00")
		p.capabilities = append(p.capabilities, strings.Fields(capabilities)...)
		switch fields := strings.SplitN(line, " ", 3); {
		case fields[0] == "shallow":
		case len(fields) == 3 && sha(fields[0]).Valid() && sha(fields[1]).Valid():
			p.commands = append(p.commands, refCommand{fields[2], present(fields[0]), present(fields[1])})
		default:
			return push{}, errMalformedPacket
		}
	}
	return p, err
}

func (c *call) receive() ([]byte, error) {
	p, err := parsePush(c.body)
	if err != nil || len(p.commands) == 0 { // git probes with an empty push before a large one
		return nil, err
	}
	if len(p.pack) > 0 {
		if err := c.repo.git.Unpack(c.ctx, p.pack); err != nil {
			return nil, err
		}
	}
	report, remarks := packet("unpack ok\n"), ""
	for i, r := range c.applyPush(p) {
		if r == nil {
			report += packet("ok %s\n", p.commands[i].ref)
			continue
		}
		report += packet("ng %s %s\n", p.commands[i].ref, strings.ReplaceAll(r.reason, "\n", " "))
		for _, line := range r.detail {
			remarks += packet("\x02%s\n", line)
		}
	}
	report += flush
	if !slices.Contains(p.capabilities, "side-band-64k") {
		return []byte(report), nil
	}
	out := []byte(remarks)
	for chunk := range slices.Chunk([]byte(report), 60_000) {
		out = append(out, packet("\x01%s", chunk)...)
	}
	return append(out, flush...), nil
}

// applyPush moves the refs that may move, and returns each command's rejection or nil.
func (c *call) applyPush(p push) []*rejection {
	c.mu.Lock()
	defer c.mu.Unlock()
	rejectAll := func(r *rejection) []*rejection { return slices.Repeat([]*rejection{r}, len(p.commands)) }
	if limit := c.quirks.MaxRefsPerPush; limit > 0 && len(p.commands) > limit {
		return rejectAll(&rejection{"push declined due to repository rule violations", []string{
			"error: GH013: Repository rule violations found.", fmt.Sprintf("- Pushes can not update more than %d branches or tags.", limit),
		}})
	}
	judge := func(cmd refCommand) *rejection { return c.judge(c.repo, c.who, cmd) }
	if slices.Contains(p.capabilities, "atomic") {
		if verdicts := each(p.commands, judge); len(without(verdicts, nil)) > 0 {
			return each(verdicts, func(r *rejection) *rejection {
				if r == nil {
					return &rejection{reason: "atomic transaction failed"}
				}
				return r
			})
		}
	}
	return each(p.commands, func(cmd refCommand) *rejection {
		if r := judge(cmd); r != nil {
			return r
		}
		if err := c.moveRef(c.repo, c.who.account, cmd, nil); err != nil {
			return &rejection{"failed to update ref", []string{"error: " + err.Error()}}
		}
		return nil
	})
}
