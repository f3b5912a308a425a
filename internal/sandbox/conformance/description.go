package conformance

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const (
	restFile     = "openapi/generated/api.github.com.json"
	webhooksFile = "openapi-webhooks/generated/api.github.com.json"
	graphQLFile  = "graphql-schema/schema.graphql"
)

var (
	rest     = sync.OnceValues(func() (*description, error) { return load(restFile) })
	webhooks = sync.OnceValues(func() (*description, error) { return load(webhooksFile) })
)

// A description is an OpenAPI document. Its schemas stay text until they are needed.
type description struct {
	Paths      map[string]map[string]*operation // by template, then by lower-case method
	Webhooks   map[string]map[string]*operation
	Components struct {
		Schemas    map[string]json.RawMessage
		Parameters map[string]parameter
		Responses  map[string]message
	}

	mu       sync.Mutex
	compiler *jsonschema.Compiler
	compiled map[string]*jsonschema.Schema // by text
}

type operation struct {
	ID          string `json:"operationId"`
	Parameters  []parameter
	RequestBody message
	Responses   map[string]message
}

type parameter struct {
	Ref      string `json:"$ref"`
	Name, In string
	Required bool
	Schema   json.RawMessage
}

type message struct {
	Ref      string `json:"$ref"`
	Required bool
	Content  map[string]struct{ Schema json.RawMessage }
}

func (m message) schema() json.RawMessage { return m.Content["application/json"].Schema }

func load(name string) (*description, error) {
	data, err := os.ReadFile(locate(name))
	if err != nil {
		return nil, err
	}
	d := &description{compiler: jsonschema.NewCompiler(), compiled: map[string]*jsonschema.Schema{}}
	d.compiler.UseLoader(d)
	d.compiler.DefaultDraft(jsonschema.Draft7)
	return d, json.Unmarshal(data, d)
}

// Load gives the compiler a named schema.
func (d *description) Load(url string) (any, error) {
	name := path.Base(url)
	schema := d.Components.Schemas[name]
	if name == "check-run" {
		// Its conclusions lack the one that only GitHub sets, which the Checks guide and the webhooks have.
		schema = bytes.Replace(schema, []byte(`"timed_out",`), []byte(`"timed_out", "stale",`), 1)
	}
	return parseSchema(schema)
}

func parseSchema(text json.RawMessage) (any, error) {
	schema, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	return translate(schema), err
}

// translate turns an OpenAPI schema into plain JSON Schema. It keeps only the
// keywords that constrain, and is lenient in two ways, where the descriptions
// would refuse GitHub's own traffic: oneOf is read as anyOf, because its
// branches overlap, and a type that allows null allows it despite an enum.
func translate(node any) any {
	in, ok := node.(map[string]any)
	if !ok {
		return node
	}
	out, nullable := map[string]any{}, in["nullable"] == true
	for keyword, value := range in {
		switch keyword {
		case "$ref":
			out[keyword] = "github:///schemas/" + path.Base(fmt.Sprint(value))
		case "items", "additionalProperties", "not":
			out[keyword] = translate(value)
		case "properties":
			properties := map[string]any{}
			for name, property := range value.(map[string]any) {
				properties[name] = translate(property)
			}
			out[keyword] = properties
		case "oneOf", "anyOf", "allOf":
			var branches []any
			for _, branch := range value.([]any) {
				branches = append(branches, translate(branch))
			}
			out[strings.Replace(keyword, "one", "any", 1)] = branches
		case "type":
			types, _ := value.([]any)
			out[keyword], nullable = value, nullable || slices.Contains(types, "null")
		case "format":
			if value == "date-time" {
				out[keyword] = value
			}
		case "required", "enum", "const", "pattern", "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems", "maxProperties":
			out[keyword] = value
		}
	}
	if nullable {
		return map[string]any{"if": map[string]any{"type": "null"}, "else": out}
	}
	return out
}

func (d *description) compile(text json.RawMessage) (*jsonschema.Schema, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if schema, ok := d.compiled[string(text)]; ok {
		return schema, nil
	}
	url := fmt.Sprint("github:///inline/", len(d.compiled))
	parsed, err := parseSchema(text)
	if err = errors.Join(err, d.compiler.AddResource(url, parsed)); err != nil {
		return nil, err
	}
	schema, err := d.compiler.Compile(url)
	if err == nil {
		d.compiled[string(text)] = schema
	}
	return schema, err
}

// validate returns the innermost complaints about a JSON text.
func (d *description) validate(schemaText json.RawMessage, body []byte) error {
	schema, err := d.compile(schemaText)
	if err != nil {
		return err
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(body))
	if err != nil {
		return err
	}
	err = schema.Validate(value)
	if invalid, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		causes := leaves(invalid)
		slices.Sort(causes)
		causes = slices.Compact(causes)
		return errors.New(strings.Join(causes[:min(len(causes), 8)], "; "))
	}
	return err
}

func leaves(e *jsonschema.ValidationError) (out []string) {
	if len(e.Causes) == 0 {
		return []string{e.Error()}
	}
	for _, cause := range e.Causes {
		out = append(out, leaves(cause)...)
	}
	return out
}

// find returns the operation whose template fits a path with the most fixed segments.
func (d *description) find(method, urlPath string) *operation {
	// Redirects lead to /repositories/ID, an undescribed alias.
	if rest, ok := strings.CutPrefix(urlPath, "/repositories/"); ok {
		urlPath = "/repos/owner/" + rest
	}
	var best *operation
	method, segments, bestScore := strings.ToLower(method), strings.Split(urlPath, "/"), -1
	for template, operations := range d.Paths {
		score := strings.Count(template, "/") - strings.Count(template, "{")
		if prefix, _, _ := strings.Cut(template, "{"); score <= bestScore || operations[method] == nil || !strings.HasPrefix(urlPath, prefix) {
			continue
		}
		if fits(strings.Split(template, "/"), segments) {
			best, bestScore = operations[method], score
		}
	}
	return best
}

// slashed are the parameters whose values may contain slashes.
var slashed = []string{"{ref}", "{branch}", "{path}", "{basehead}", "{name}", "{tree_sha}"}

func fits(template, segments []string) bool {
	switch {
	case len(template) == 0 || len(segments) == 0:
		return len(segments) == 0 && (len(template) == 0 || slices.Equal(template, []string{"{path}"}))
	case template[0] != segments[0] && !strings.HasPrefix(template[0], "{"):
		return false
	}
	return fits(template[1:], segments[1:]) || slices.Contains(slashed, template[0]) && fits(template, segments[1:])
}
