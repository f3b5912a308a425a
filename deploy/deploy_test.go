//go:build unix

package deploy_test

import (
	"bufio"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"go/version"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/submit-queue/submit-queue/config"
)

// landing is how long a server that was told to stop may need.
const landing = 25 * time.Second

// deployment is what one way of deploying expects of the binary.
type deployment struct {
	// files may name no variable that the binary lacks.
	files []string
	args  []string
	env   map[string]string
	// ports must each be the one that the server listens on.
	ports  []string
	probes []string
	// grace is how long it waits for the server to stop, where it has a say.
	grace string
}

func image(t *testing.T) deployment {
	file := read(t, "../Dockerfile")
	if user := find(t, file, `(?m)^USER (\d+)`)[0]; user == "0" {
		t.Error("the image runs as root")
	}
	return deployment{
		files:  []string{"../Dockerfile"},
		args:   find(t, file, `(?m)^CMD \["(\w+)"\]`),
		env:    variables(find(t, file, `(?m)^ENV (.+)`)),
		ports:  append(find(t, file, `(?m)^EXPOSE (\d+)`), find(t, file, `HEALTHCHECK.*PORT:-(\d+)`)...),
		probes: find(t, file, `HEALTHCHECK.*\}(/\w+)`),
	}
}

func appEngine(t *testing.T) deployment {
	d := image(t)
	d.files = []string{"../app.yaml"}
	maps.Copy(d.env, at[map[string]string](t, "../app.yaml", "$.env_variables"))
	d.ports = []string{"8080"} // App Engine's own choice
	d.probes = []string{at[string](t, "../app.yaml", "$.liveness_check.path"), at[string](t, "../app.yaml", "$.readiness_check.path")}
	return d
}

func compose(t *testing.T) deployment {
	const file, service = "compose.yaml", "$.services.submit-queue"
	d := image(t)
	d.files = []string{file}
	maps.Copy(d.env, at[map[string]string](t, file, service+".environment"))
	d.ports = find(t, at[string](t, file, service+".ports[0]"), `:(\d+)$`)
	d.grace = at[string](t, file, service+".stop_grace_period")
	return d
}

func kubernetes(t *testing.T) deployment {
	const file, pod = "kubernetes/deployment.yaml", "$.spec.template.spec"
	type probe struct {
		Get struct{ Path, Port string } `yaml:"httpGet"`
	}
	container := at[struct {
		Args  []string
		Env   []struct{ Name, Value string }
		Ports []struct {
			Name   string
			Number string `yaml:"containerPort"`
		}
		Startup   probe `yaml:"startupProbe"`
		Liveness  probe `yaml:"livenessProbe"`
		Readiness probe `yaml:"readinessProbe"`
	}](t, file, pod+".containers[0]")

	d := image(t)
	d.files, d.args = []string{file, "kubernetes/kustomization.yaml"}, container.Args
	d.grace = at[string](t, file, pod+".terminationGracePeriodSeconds") + "s"
	maps.Copy(d.env, variables(at[[]string](t, "kubernetes/kustomization.yaml", "$.configMapGenerator[0].literals")))
	for _, v := range container.Env {
		d.env[v.Name] = v.Value
	}
	ports := map[string]string{}
	for _, port := range container.Ports {
		ports[port.Name] = port.Number
	}
	if listen := d.env["SUBMIT_QUEUE_METRICS_LISTEN"]; listen != ":"+ports["metrics"] {
		t.Errorf("metrics are on %q, and their port is %q", listen, ports["metrics"])
	}
	d.ports, d.probes = []string{ports[at[string](t, "kubernetes/service.yaml", "$.spec.ports[0].targetPort")]}, nil
	for _, p := range []probe{container.Startup, container.Liveness, container.Readiness} {
		d.ports, d.probes = append(d.ports, ports[p.Get.Port]), append(d.probes, p.Get.Path)
	}
	return d
}

func systemd(t *testing.T) deployment {
	unit := read(t, "submit-queue.service")
	env := variables(find(t, unit, `(?m)^Environment=(.+)`))
	if writable := "/var/lib/" + find(t, unit, `(?m)^StateDirectory=(.+)`)[0]; env["SUBMIT_QUEUE_DATA_DIR"] != writable {
		t.Errorf("the data folder is not %s, the only one that the service can write", writable)
	}
	return deployment{
		files:  []string{"submit-queue.service"},
		args:   strings.Fields(find(t, unit, `(?m)^ExecStart=\S+ (.+)`)[0]),
		env:    env,
		ports:  []string{"8080"}, // as documented
		probes: []string{"/readyz"},
		grace:  find(t, unit, `(?m)^TimeoutStopSec=(.+)`)[0],
	}
}

func TestDeploymentsFitTheBinary(t *testing.T) {
	stamp := find(t, read(t, "../Dockerfile"), `-X (\S+)=`)[0]
	binary := filepath.Join(t.TempDir(), "submit-queue")
	run(t, "go", "build", "-buildvcs=false", "-ldflags", "-s -w -X "+stamp+"=v9.8.7", "-o", binary, "..")
	if said := run(t, binary, "version"); !strings.Contains(said, "v9.8.7") || !strings.Contains(read(t, "../scripts/release"), "-X "+stamp+"=") {
		t.Errorf("the image and the archives must both set the version; got %q", said)
	}
	known := find(t, run(t, binary, "serve", "--help"), `\$(SUBMIT_QUEUE_\w+)`)
	key := privateKey(t)

	for name, describe := range map[string]func(*testing.T) deployment{
		"image": image, "App Engine": appEngine, "Compose": compose, "Kubernetes": kubernetes, "systemd": systemd,
	} {
		t.Run(name, func(t *testing.T) {
			d := describe(t)
			for _, file := range append(d.files, "../docs/deployment.md", "../docs/operations.md") {
				for _, variable := range find(t, read(t, file), `(SUBMIT_QUEUE_[A-Z_]+)`) {
					if !slices.Contains(known, variable) {
						t.Errorf("%s names %s, which the binary does not read", file, variable)
					}
				}
			}
			if grace, err := time.ParseDuration(d.grace); d.grace != "" && (err != nil || grace <= landing) {
				t.Errorf("a grace of %s cuts a landing short", d.grace)
			}
			d.checkPorts(t)
			d.serve(t, binary, key)
		})
	}

	t.Run("backup", func(t *testing.T) {
		d := systemd(t)
		file := filepath.Join(t.TempDir(), "backup.db")
		d.serve(t, binary, key, func(dataDir string) { run(t, binary, "backup", "--data-dir", dataDir, "--database-url=", file) })
		if said := run(t, binary, "restore", "--data-dir", t.TempDir(), "--database-url=", file); !strings.HasPrefix(said, "Restored") {
			t.Error(said)
		}
	})
}

// checkPorts asks the settings where the server would listen, since those ports may be taken here.
func (d deployment) checkPorts(t *testing.T) {
	t.Setenv("PORT", d.env["PORT"])
	settings := config.Server{
		Credentials: config.Credentials{AppID: 1, WebhookSecret: "secret", PrivateKey: "key"},
		Storage:     config.Storage{DataDir: t.TempDir(), DatabaseURL: d.env["SUBMIT_QUEUE_DATABASE_URL"]},
		Listen:      d.env["SUBMIT_QUEUE_LISTEN"], Resync: time.Minute, Retention: time.Hour,
	}
	must(t, settings.Resolve())
	_, listens, err := net.SplitHostPort(settings.Listen)
	must(t, err)
	for _, port := range d.ports {
		if port != listens {
			t.Errorf("it uses port %q, and the server listens on %s", port, listens)
		}
	}
}

// serve runs the binary with the deployment's arguments and variables, probes it and stops it.
// Only addresses, paths and credentials are replaced, by the test's own.
func (d deployment) serve(t *testing.T, binary string, key []byte, meanwhile ...func(dataDir string)) {
	github := httptest.NewServer(http.NotFoundHandler())
	defer github.Close()
	env, dir := maps.Clone(d.env), t.TempDir()
	maps.Copy(env, map[string]string{
		"PATH": os.Getenv("PATH"), "SUBMIT_QUEUE_GITHUB_URL": github.URL, "SUBMIT_QUEUE_APP_ID": "1", "SUBMIT_QUEUE_WEBHOOK_SECRET": "secret",
		"SUBMIT_QUEUE_DATA_DIR": dir, "SUBMIT_QUEUE_DATABASE_URL": "", "SUBMIT_QUEUE_LISTEN": "127.0.0.1:0",
	})
	if env["SUBMIT_QUEUE_METRICS_LISTEN"] != "" {
		env["SUBMIT_QUEUE_METRICS_LISTEN"] = "127.0.0.1:0"
	}
	if env["SUBMIT_QUEUE_PRIVATE_KEY_FILE"] != "" {
		env["SUBMIT_QUEUE_PRIVATE_KEY_FILE"] = filepath.Join(dir, "key.pem")
		must(t, os.WriteFile(env["SUBMIT_QUEUE_PRIVATE_KEY_FILE"], key, 0o600))
	} else {
		env["SUBMIT_QUEUE_PRIVATE_KEY"] = string(key)
	}
	server := exec.CommandContext(t.Context(), binary, d.args...)
	for name, value := range env {
		server.Env = append(server.Env, name+"="+value)
	}
	log, err := server.StderrPipe()
	must(t, err)
	must(t, server.Start())
	hung := time.AfterFunc(time.Minute, func() { _ = server.Process.Kill() })
	defer hung.Stop()

	lines, listening := bufio.NewScanner(log), regexp.MustCompile(`listening\W+address\W+(127\.0\.0\.1:\d+)`)
	var address []string
	for address == nil && lines.Scan() {
		t.Log(lines.Text())
		address = listening.FindStringSubmatch(lines.Text())
	}
	if address == nil {
		t.Fatalf("the server never listened: %v", server.Wait())
	}
	for _, path := range d.probes {
		response, err := http.Get("http://" + address[1] + path)
		must(t, err)
		response.Body.Close()
		if response.StatusCode != http.StatusOK {
			t.Errorf("the probe %s gets %s", path, response.Status)
		}
	}
	for _, do := range meanwhile {
		do(dir)
	}
	must(t, server.Process.Signal(syscall.SIGTERM))
	for lines.Scan() {
		t.Log(lines.Text())
	}
	must(t, server.Wait())
}

func TestTheImageAndTheArchivesUseOnePatchedGo(t *testing.T) {
	image, archives := find(t, read(t, "../Dockerfile"), `FROM golang:([\d.]+)`)[0], find(t, read(t, "../scripts/release"), `patched=go(\S+)`)[0]
	if image != archives || version.Compare("go"+image, "go1.26.10") < 0 {
		t.Errorf("the image has Go %s and the archives %s; want the same, and 1.26.10 or later", image, archives)
	}
}

func TestTheManualListsEverySettingWithItsDefault(t *testing.T) {
	manual := read(t, "../docs/operations.md")
	for _, field := range reflect.VisibleFields(reflect.TypeFor[config.Server]()) {
		variable := field.Tag.Get("env")
		if variable == "" {
			continue
		}
		flag := "--" + strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(variable, "SUBMIT_QUEUE_")), "_", "-")
		if name := field.Tag.Get("name"); name != "" && "--"+name != flag {
			t.Errorf("the flag of %s is --%s, not %s as the manual says", variable, name, flag)
		}
		documented := find(t, manual, "(?m)^\\| `"+variable+"` \\|([^|]*)\\|")[0]
		if value := field.Tag.Get("default"); value != "" && !strings.Contains(documented, "`"+value+"`") {
			t.Errorf("%s defaults to %s, and the manual says%s", variable, value, documented)
		}
	}
}

func privateKey(t *testing.T) []byte {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	must(t, err)
	return pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
}

func variables(assignments []string) map[string]string {
	env := map[string]string{}
	for _, assignment := range assignments {
		name, value, _ := strings.Cut(assignment, "=")
		env[name] = value
	}
	return env
}

// find returns the group of each match, of which there must be one at least.
func find(t *testing.T, text, pattern string) (groups []string) {
	t.Helper()
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		groups = append(groups, match[1])
	}
	if groups == nil {
		t.Fatalf("nothing matches %s", pattern)
	}
	return groups
}

// at decodes the part of a YAML file at a path such as $.ports[0].name.
func at[T any](t *testing.T, file, path string) (value T) {
	t.Helper()
	var part yaml.Node
	must(t, yaml.Unmarshal([]byte(read(t, file)), &part))
	for step := range strings.FieldsFuncSeq(path, func(r rune) bool { return strings.ContainsRune("$.[]", r) }) {
		if i, err := strconv.Atoi(step); err == nil {
			part = *part.Content[i]
			continue
		}
		var fields map[string]yaml.Node
		must(t, part.Decode(&fields))
		if part = fields[step]; part.IsZero() {
			t.Fatalf("%s has nothing at %s", file, path)
		}
	}
	must(t, part.Decode(&value))
	return value
}

func read(t *testing.T, file string) string {
	t.Helper()
	content, err := os.ReadFile(file)
	must(t, err)
	return string(content)
}

func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", program, args, err, output)
	}
	return string(output)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Docker hands a configured proxy to every container, and curl would ask it for loopback too.
func TestTheImagesHealthCheckBypassesAProxy(t *testing.T) {
	if check := find(t, read(t, "../Dockerfile"), `(?m)^HEALTHCHECK (.+)`)[0]; !strings.Contains(check, "--noproxy '*'") {
		t.Errorf("the health check is %q", check)
	}
}
