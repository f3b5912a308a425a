package config

import (
	"bytes"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"
)

func compileSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile("../deploy/submit-queue.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func validate(t *testing.T, schema *jsonschema.Schema, text string) error {
	t.Helper()
	var root yaml.Node
	if err := yaml.Unmarshal([]byte(text), &root); err != nil {
		t.Fatal(err)
	}
	datesAsText(&root)
	var value any
	if err := root.Decode(&value); err != nil {
		t.Fatal(err)
	}
	data, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	return schema.Validate(doc)
}

// datesAsText reads dates as an editor does, which follows YAML 1.2 and has no type for them.
func datesAsText(n *yaml.Node) {
	if n.Tag == "!!timestamp" {
		n.Tag, n.Style = "!!str", yaml.DoubleQuotedStyle
	}
	for _, inner := range n.Content {
		datesAsText(inner)
	}
}

// leaves maps the path of each setting under s to its schema.
func leaves(s *jsonschema.Schema, path string) map[string]*jsonschema.Schema {
	if s.Ref != nil {
		s = s.Ref
	}
	if len(s.Properties) == 0 {
		return map[string]*jsonschema.Schema{path[1:]: s}
	}
	all := map[string]*jsonschema.Schema{}
	for name, property := range s.Properties {
		maps.Copy(all, leaves(property, path+"."+name))
	}
	return all
}

// fileWith writes a file that gives one key a value.
func fileWith(path, value string) string {
	for indent := "  "; strings.Contains(path, "."); indent += "  " {
		path = strings.Replace(path, ".", ":\n"+indent, 1)
	}
	return path + ": " + value
}

func TestSchemaHasTheParsersKeysAndDefaults(t *testing.T) {
	described := leaves(compileSchema(t), "")
	want := []string{"branches"}
	for _, k := range keys {
		want = append(want, k.path)
	}
	slices.Sort(want)
	inOverride := leaves(described["overrides"].AnyOf[0], "")
	delete(described, "overrides")
	if inOverride["publish"] != nil {
		t.Error("an override cannot hold publish")
	}
	inOverride["publish"] = described["publish"]
	for _, got := range []map[string]*jsonschema.Schema{described, inOverride} {
		if diff := cmp.Diff(want, slices.Sorted(maps.Keys(got))); diff != "" {
			t.Error(diff)
		}
	}
	for path, s := range described {
		if s.Default != nil {
			value, _ := json.Marshal(*s.Default)
			if diff := cmp.Diff(defaults(), mustParse(t, fileWith(path, string(value))).For("main"), asWritten); diff != "" {
				t.Errorf("the default of %s: %s", path, diff)
			}
		}
	}
}

func TestSchemaAndParserAgreeOnEveryKey(t *testing.T) {
	values := append([]string{
		"true", "0", "1", "100", "101", "1000", "1001", "1.9", "-1", "90s", "1h30m", "word", "[word]", "[one, two]", "[]", "['']",
		"[[a]]", "{a: b}", "merge", "squash", "rebase", "auto", "fast-forward", "api", "https://example.com/x", `""`, "[Submit Queue]",
		"[{from: Fri 16:00, to: Mon}]", `"{title}!"`, `"{trailers}"`, `"{titel}"`, `"{{title}}"`,
		"[{from: Fri}]", "[{from: 18:00, to: 8:00}]", "[{from: Fri 25:00, to: Mon}]", "[{from: Sat, to: Sun, timezone: EST}]",
	}, commandNames...)
	schema := compileSchema(t)
	for path := range leaves(schema, "") {
		for _, value := range values {
			if path == "labels.blocking" && value == "lgtm" {
				continue // a schema cannot see that it is required too
			}
			text := fileWith(path, value)
			_, parsed := Parse([]byte(text))
			validated := validate(t, schema, text)
			// To JSON a bare true or number is no text. The parser takes any scalar as written.
			lenient := parsed == nil && regexp.MustCompile(`^(true|-?\d+)$`).MatchString(value) &&
				validate(t, schema, fileWith(path, `"`+value+`"`)) == nil
			if (parsed == nil) != (validated == nil) && !lenient {
				t.Errorf("%q\nparser: %v\nschema: %v", text, parsed, validated)
			}
		}
	}
}

func TestManualCoversEveryKeyWithValidExamples(t *testing.T) {
	manual, schema := contents(t, "../docs/rules.md"), compileSchema(t)
	for _, k := range keys {
		if !strings.Contains(manual, "| `"+k.path+"` |") {
			t.Errorf("docs/rules.md has no row for %s", k.path)
		}
	}
	examples := []string{contents(t, "testdata/everything.yaml")}
	for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(manual, -1) {
		examples = append(examples, block[1])
	}
	for _, example := range examples {
		mustParse(t, example)
		if err := validate(t, schema, example); err != nil {
			t.Errorf("%v\nin:\n%s", err, example)
		}
	}
}
