package conformance

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path"
	"strconv"
	"strings"
	"sync"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
	"github.com/vektah/gqlparser/v2/validator"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

const graphQLPath = "/api/graphql"

// CheckRequest checks a request's method, path, query and body, or its GraphQL query and variables.
func CheckRequest(c sandbox.Call) error {
	if c.Path == graphQLPath {
		return about("GraphQL request", checkGraphQL(c.Body))
	}
	d, err := rest()
	if err != nil {
		return err
	}
	op := d.find(c.Method, c.Path)
	if op == nil {
		return fmt.Errorf("request %s %s: GitHub has no such operation", c.Method, c.Path)
	}
	return about("request "+op.ID, errors.Join(d.checkQuery(op, c), d.checkBody(op, bytes.TrimSpace(c.Body))))
}

func about(subject string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", subject, err)
}

func (d *description) checkQuery(op *operation, c sandbox.Call) error {
	var errs []error
	known := map[string]bool{}
	for _, p := range op.Parameters {
		if p.Ref != "" {
			p = d.Components.Parameters[path.Base(p.Ref)]
		}
		if p.In != "query" {
			continue
		}
		known[p.Name] = true
		if p.Required && !c.Query.Has(p.Name) {
			errs = append(errs, fmt.Errorf("the parameter %s is missing", p.Name))
		}
		// A query has no types: a value may pass as a string or as a literal.
		for _, value := range c.Query[p.Name] {
			quoted, _ := json.Marshal(value) // a string always marshals
			if err := d.validate(p.Schema, quoted); err != nil && d.validate(p.Schema, []byte(value)) != nil {
				errs = append(errs, about("parameter "+p.Name, err))
			}
		}
	}
	for name := range c.Query {
		if !known[name] {
			errs = append(errs, fmt.Errorf("unknown parameter %s", name))
		}
	}
	return errors.Join(errs...)
}

func (d *description) checkBody(op *operation, body []byte) error {
	schema := op.RequestBody.schema()
	switch empty := len(body) == 0 || string(body) == "null"; {
	case empty && op.RequestBody.Required:
		return errors.New("the body is missing")
	case empty:
		return nil
	case schema == nil:
		return errors.New("it takes no body")
	}
	return d.validate(schema, body)
}

// CheckReply checks a JSON reply of the REST API. A success must be one that the
// operation lists. An error that it does not list must have the common form.
func CheckReply(e sandbox.Exchange) error {
	isJSON := strings.HasPrefix(e.ReplyHeader.Get("Content-Type"), "application/json")
	if !e.REST || e.Status == http.StatusNotModified || len(e.Reply) > 0 && !isJSON {
		return nil
	}
	d, err := rest()
	if err != nil {
		return err
	}
	op := cmp.Or(d.find(e.Method, e.Path), &operation{ID: e.Method + " " + e.Path})
	reply, listed := op.Responses[strconv.Itoa(e.Status)]
	if reply.Ref != "" {
		reply = d.Components.Responses[path.Base(reply.Ref)]
	}
	switch schema := reply.schema(); {
	case schema != nil:
		err = d.validate(schema, described(op, e.Reply))
	case e.Status >= http.StatusMultipleChoices:
		err = d.validate(d.Components.Schemas["basic-error"], e.Reply)
	case !listed:
		err = errors.New("GitHub never answers so")
	case len(e.Reply) > 0:
		err = errors.New("it should have no body")
	}
	return about(fmt.Sprint("reply ", e.Status, " to ", op.ID), err)
}

// CheckDelivery checks a delivery's payload.
func CheckDelivery(delivery sandbox.Delivery) error {
	d, err := webhooks()
	if err != nil {
		return err
	}
	name := strings.ReplaceAll(strings.TrimSuffix(delivery.Event+"-"+delivery.Action, "-"), "_", "-")
	op := d.Webhooks[name]["post"]
	if op == nil {
		return fmt.Errorf("delivery %s: GitHub has no such event", name)
	}
	return about("delivery "+name, d.validate(op.RequestBody.schema(), delivery.Body))
}

var graphQLSchema = sync.OnceValues(func() (*ast.Schema, error) {
	text, err := os.ReadFile(locate(graphQLFile))
	if err != nil {
		return nil, err
	}
	document, err := parser.ParseSchemas(validator.Prelude, &ast.Source{Name: graphQLFile, Input: string(text)})
	if err != nil {
		return nil, err
	}
	// GitHub deprecates fields that their interfaces keep, which the loader refuses.
	for _, definition := range document.Definitions {
		for _, field := range definition.Fields {
			field.Directives = nil
		}
	}
	return validator.ValidateSchemaDocument(document)
})

func checkGraphQL(body []byte) error {
	var in struct {
		Query     string
		Variables map[string]any
	}
	schema, err := graphQLSchema()
	if err = errors.Join(err, json.Unmarshal(body, &in)); err != nil {
		return err
	}
	document, errs := gqlparser.LoadQueryWithRules(schema, in.Query, nil)
	if len(errs) > 0 {
		return errs
	}
	for _, operation := range document.Operations {
		if _, err := validator.VariableValues(schema, operation, in.Variables); err != nil {
			return err
		}
	}
	return nil
}
