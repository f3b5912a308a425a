package handlers

import (
	"maps"
	"net/http"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/gorilla/mux"
	"go.yaml.in/yaml/v4"

	"github.com/submit-queue/submit-queue/handlers/internal/problem"
	"github.com/submit-queue/submit-queue/internal/view"
)

type apiDescription struct {
	Paths      map[string]map[string]any
	Components struct{ Schemas map[string]apiSchema }
}

type apiSchema struct {
	Ref        string      `yaml:"$ref"`
	AllOf      []apiSchema `yaml:"allOf"`
	Type       string
	Required   []string
	Properties map[string]apiSchema
	Items      *apiSchema
}

func readDescription(t *testing.T) (d apiDescription) {
	if err := yaml.Unmarshal(openAPI, &d); err != nil {
		t.Fatal(err)
	}
	return d
}

func TestTheDescriptionHasExactlyTheAPIsRoutes(t *testing.T) {
	var described, routed []string
	for route, item := range readDescription(t).Paths {
		for method := range item {
			if method != "parameters" {
				described = append(described, strings.ToUpper(method)+" "+route)
			}
		}
	}
	pattern := regexp.MustCompile(`:[^/]+}`)
	err := New(Options{}).(*mux.Router).Walk(func(route *mux.Route, _ *mux.Router, _ []*mux.Route) error {
		template, _ := route.GetPathTemplate()
		methods, err := route.GetMethods()
		for _, method := range methods {
			if rest, ok := strings.CutPrefix(template, apiRoot); ok && method != http.MethodHead {
				routed = append(routed, method+" "+pattern.ReplaceAllString(rest, "}"))
			}
		}
		return err
	})
	slices.Sort(described)
	slices.Sort(routed)
	if diff := cmp.Diff(routed, described); err != nil || diff != "" {
		t.Errorf("%v (-routed +described):\n%s", err, diff)
	}
}

func TestTheDescriptionHasExactlyTheAnswersFields(t *testing.T) {
	d := readDescription(t)
	for _, answer := range []any{view.Overview{}, view.Queue{}, view.Pull{}, view.History{}, view.Insight{}, view.Help{}, view.Publishing{}} {
		of := reflect.TypeOf(answer)
		d.compare(t, of.Name(), apiSchema{Ref: of.Name()}, of)
	}
	d.compare(t, "Problem", apiSchema{Ref: "Problem"}, reflect.TypeFor[problem.Error]())
}

// resolve follows a reference, and merges in what the schema extends.
func (d apiDescription) resolve(s apiSchema) apiSchema {
	if s.Ref != "" {
		s = d.Components.Schemas[path.Base(s.Ref)]
	}
	for _, base := range s.AllOf {
		base = d.resolve(base)
		s.Type, s.Required, s.Properties = base.Type, slices.Concat(base.Required, s.Required), maps.Clone(s.Properties)
		maps.Copy(s.Properties, base.Properties)
	}
	return s
}

func (d apiDescription) compare(t *testing.T, where string, s apiSchema, of reflect.Type) {
	if s = d.resolve(s); of.Kind() == reflect.Pointer {
		of = of.Elem()
	}
	want := map[reflect.Kind]string{
		reflect.String: "string", reflect.Bool: "boolean", reflect.Int: "integer", reflect.Int64: "integer",
		reflect.Float64: "number", reflect.Slice: "array", reflect.Struct: "object",
	}[of.Kind()]
	if of == reflect.TypeFor[time.Time]() {
		want = "string"
	}
	switch {
	case s.Type != want:
		t.Errorf("%s is described as %q, and is %q", where, s.Type, want)
	case want == "array":
		d.compare(t, where+"[]", *s.Items, of.Elem())
	case want == "object":
		unused := maps.Clone(s.Properties)
		for _, field := range reflect.VisibleFields(of) {
			name, omitted, _ := strings.Cut(field.Tag.Get("json"), ",")
			if field.Anonymous || name == "-" {
				continue
			}
			d.compare(t, where+"."+name, s.Properties[name], field.Type)
			if always := omitted == ""; always != slices.Contains(s.Required, name) {
				t.Errorf("%s.%s should be required: %v", where, name, always)
			}
			delete(unused, name)
		}
		if len(unused) > 0 {
			t.Errorf("%s has no %v", where, slices.Sorted(maps.Keys(unused)))
		}
	}
}
