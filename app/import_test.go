package app

import "testing"

func TestImport(t *testing.T) {
	const tide = "tide: {queries: [{orgs: [acme], repos: [other/thing], labels: [lgtm]}]}"
	for _, run := range []invocation{
		{args: "import -", stdin: "status = ['ci']", stdout: "queue: [ci]\n", stderr: "submit-queue/**"},
		{args: "import -", stdin: "status = ['ci']\ncommit_title = 'x'", stderr: "line 2: commit_title"},
		{args: "import -", stdin: "status = ['ci']\nnew = 1", code: exitLooser, stdout: "queue: [ci]\n", stderr: "line 2: new"},
		{args: "import -", stdin: "on: push", code: exitFailed, stderr: "no configuration that import knows"},
		{args: "import -", stdin: tide, code: exitFailed, stderr: "with --org, or a repository with --repo:\n  acme\n  other\n"},
		{args: "import - --org other", stdin: tide, code: exitLooser, stdout: "repositories: [thing]\n"},
		{args: "import - --org acme --keep-plugins", stdin: tide, code: exitLooser, stdout: "enabled: false\n"},
		{args: "import - --repo else/where", stdin: tide, code: exitFailed, stderr: "--repo OWNER/REPO:\n  acme/*\n  other/thing\n"},
		{args: "import - --org acme --repo acme/widgets", code: exitUsage, stderr: "together"},
		{args: "import - --repo acme/widgets", stdin: tide, code: exitLooser, stdout: "required: [lgtm]\n"},
		{args: "import - --repo acme", code: exitUsage, stderr: "write OWNER/REPO"},
		{args: "import missing.toml", code: exitFailed, stderr: "missing.toml"},
	} {
		run.check(t)
	}
}
