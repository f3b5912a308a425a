package app

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestSplitInAClone(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	sh := func(script string) string {
		t.Helper()
		out, err := exec.Command("sh", "-ec", script).CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", script, err, out)
		}
		return strings.TrimSpace(string(out))
	}
	sh(`git init -q -b main clone; cd clone; mkdir lib
		for n in 1 2; do echo $n >lib/a; git add .; git -c user.name=A -c user.email=a@example.com commit -qm "Change $n"; git tag v$n; done
		git branch typed $(git -c user.name=A -c user.email=a@example.com commit-tree -p main -m Typed -m "Source-commit: $(git rev-parse v1)" main:)
		git clone -q --no-local --depth=1 . ../shallow`)
	split := func(args, says string) string {
		t.Helper()
		return strings.TrimSpace(invocation{args: "split -C clone " + args, stderr: says}.check(t))
	}

	first, whole := split("--path lib v1", "lib: 1."), split("--path ./lib/ main", "lib: 2.")
	if got, want := sh("git -C clone rev-parse "+whole+"^ "+whole+":"), first+"\n"+sh("git -C clone rev-parse main:lib"); got != want {
		t.Errorf("its parent and tree are\n%s\nwant\n%s", got, want)
	}
	for _, run := range []invocation{
		{args: "split -C clone/lib --path lib --onto " + first + " main", stdout: whole},
		{args: "split -C clone --path lib --onto " + whole + " main", stdout: whole, stderr: "lib: 0."},
		{args: "split -C clone --path lib --onto " + whole + " v1", code: exitFailed, stderr: "use --onto " + first},
		{args: "split -C clone --path lib --trailer Other --onto " + whole + " main", code: exitFailed, stderr: "ends in the trailer Other"},
		{args: "split -C clone --path lib --onto typed main", code: exitFailed, stderr: "typed is a commit of the source"},
		{args: "split -C clone --path lib/a main", code: exitFailed, stderr: `never had a folder "lib/a"`},
		{args: "split -C clone --path lib v3", code: exitFailed, stderr: `"v3" names no commit`},
		{args: "split -C clone --path lib ^main", code: exitFailed, stderr: "names no commit"},
		{args: "split -C clone --path lib -- --all", code: exitFailed, stderr: "names no commit"},
		{args: "split -C shallow --path lib main", code: exitFailed, stderr: "git fetch --unshallow"},
		{args: "split -C absent --path lib main", code: exitFailed, stderr: "absent is not in a clone"},
		{args: "split -C clone --path ../lib main", code: exitUsage, stderr: "--path must be a folder's path"},
		{args: "split -C clone --path lib --trailer Key: main", code: exitUsage, stderr: "--trailer must be"},
		{args: "split -C clone main", code: exitUsage, stderr: "--path"},
	} {
		run.check(t)
	}
}
