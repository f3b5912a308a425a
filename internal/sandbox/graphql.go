package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
)

const graphQLPath = "/api/graphql"

// An object is a GraphQL value with fields. A field holds a scalar, an object,
// a list of objects or a resolver; the query decides the shape of the reply.
type object map[string]any

type resolver func(arguments) (any, error)

type arguments map[string]any

func (a arguments) text(name string) string {
	s, _ := a[name].(string)
	return s
}

func (a arguments) number(name string) int {
	n, _ := strconv.ParseFloat(fmt.Sprint(a[name]), 64)
	return int(n)
}

func (a arguments) input() arguments {
	input, _ := a["input"].(map[string]any)
	return input
}

type graphQLError struct {
	Type    string `json:"type,omitempty"`
	Message string `json:"message"`
}

func (e graphQLError) Error() string { return e.Message }

func unresolved(what string, name any) error {
	return graphQLError{"NOT_FOUND", fmt.Sprintf("Could not resolve to %s '%v'.", what, name)}
}

// graphQL answers 200 even when it fails, as GitHub does.
func (c *call) graphQL() (any, error) {
	var in struct {
		Query     string
		Variables arguments
	}
	if c.who.account == nil {
		return nil, errUnauthenticated
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	var out struct {
		Data   any            `json:"data"`
		Errors []graphQLError `json:"errors,omitempty"`
	}
	data, err := c.execute(in.Query, in.Variables)
	out.Data = data
	if err == nil {
		return out, nil
	}
	if e, ok := errors.AsType[graphQLError](err); ok {
		out.Errors = []graphQLError{e}
	} else if e, ok := errors.AsType[*Error](err); ok {
		out.Errors = []graphQLError{{"FORBIDDEN", e.Message}}
	} else {
		out.Errors = []graphQLError{{Message: err.Error()}}
	}
	return out, nil
}

func (c *call) execute(query string, variables arguments) (any, error) {
	if c.budget("graphql").Remaining == 0 {
		return nil, graphQLError{"RATE_LIMITED", c.exhausted()}
	}
	document, err := parser.ParseQuery(&ast.Source{Input: query})
	if err != nil {
		return nil, err
	}
	if len(document.Operations) != 1 {
		return nil, errors.New("send exactly one operation")
	}
	operation, root := document.Operations[0], object{"repository": resolver(c.resolveRepository), "viewer": object{"login": c.who.name()}}
	if operation.Operation == ast.Mutation {
		root = object{
			"resolveReviewThread": c.threadMutation(true), "unresolveReviewThread": c.threadMutation(false),
			"convertPullRequestToDraft": c.draftMutation(true), "markPullRequestReadyForReview": c.draftMutation(false),
			"enablePullRequestAutoMerge": resolver(c.enableAutoMerge), "disablePullRequestAutoMerge": resolver(c.disableAutoMerge),
			"updatePullRequestBranch": resolver(c.updateBranchMutation),
		}
	}
	return project(root, operation.SelectionSet, variables)
}

// project returns the part of a value that a query selects.
func project(value any, selections ast.SelectionSet, variables arguments) (any, error) {
	switch value := value.(type) {
	case []object:
		var errs []error
		return each(value, func(item object) any {
			out, err := project(item, selections, variables)
			errs = append(errs, err)
			return out
		}), errors.Join(errs...)
	case object:
		out := object{}
		var missing error // what is not found is null, and the other fields are still given
		for _, selection := range selections {
			field, ok := selection.(*ast.Field)
			if !ok {
				return nil, errors.New("the sandbox has no fragments")
			}
			out[field.Alias] = nil
			child, err := value.get(field, variables)
			if err == nil {
				out[field.Alias], err = project(child, field.SelectionSet, variables)
			}
			if e, _ := errors.AsType[graphQLError](err); e.Type == "NOT_FOUND" {
				missing = cmp.Or(missing, err)
			} else if err != nil {
				return nil, err
			}
		}
		return out, missing
	}
	return value, nil
}

func (o object) get(field *ast.Field, variables arguments) (value any, err error) {
	value, ok := o[field.Name]
	if !ok {
		return nil, fmt.Errorf("field '%s' doesn't exist in the sandbox", field.Name)
	}
	resolve, ok := value.(resolver)
	if !ok {
		return value, nil
	}
	args := arguments{}
	for _, argument := range field.Arguments {
		if args[argument.Name], err = argument.Value.Value(variables); err != nil {
			return nil, err
		}
	}
	return resolve(args)
}

func (c *call) resolveRepository(args arguments) (any, error) {
	name := args.text("owner") + "/" + args.text("name")
	repo := c.repository(name)
	if repo == nil || !c.who.sees(repo) {
		return nil, unresolved("a Repository with the name", name)
	}
	return object{"id": nodeID("R", repo.id), "pullRequest": resolver(func(args arguments) (any, error) {
		i := repo.issue(int64(args.number("number")))
		if i == nil || i.pull == nil {
			return nil, unresolved("a PullRequest with the number of", args.number("number"))
		}
		return c.pullObject(i.pull), c.who.authorize(repo, reading("pull_requests"))
	})}, nil
}

func threadObject(t *remark) object {
	return object{"id": t.threadID(), "isResolved": t.resolved, "path": t.Path}
}

func (c *call) pullObject(p *pull) object {
	return object{
		"id": nodeID("PR", p.id), "number": p.number, "isDraft": p.draft, "headRefOid": p.head.SHA, "reviewDecision": p.reviewDecision(),
		"body": p.body, "closed": !p.open(), "autoMergeRequest": p.autoMergeObject(),
		"reviewThreads": resolver(func(args arguments) (any, error) {
			threads, first := p.threads(), args.number("first")
			if first < 1 || first > 100 {
				return nil, graphQLError{"EXCESSIVE_PAGINATION", "You must provide a `first` between 1 and 100 to paginate the `reviewThreads` connection."}
			}
			rest := threads[slices.IndexFunc(threads, func(t *remark) bool { return t.threadID() == args.text("after") })+1:]
			shown, end := capped(rest, min(first, cmp.Or(c.quirks.MaxPerPage, first))), text("")
			if len(shown) > 0 {
				end = text(shown[len(shown)-1].threadID())
			}
			return object{"totalCount": len(threads), "nodes": each(shown, threadObject), "pageInfo": object{"hasNextPage": len(shown) < len(rest), "endCursor": end}}, nil
		}),
	}
}

// pullToMutate finds a pull request by one of its nodes, if the caller is its author or a writer.
func (c *call) pullToMutate(id string, has func(*pull) bool) (*pull, error) {
	for _, repo := range filter(c.repos, c.who.sees) {
		if p := find(repo.pulls(), has); p != nil {
			role := RoleWrite
			if p.author == c.who.account {
				role = RoleRead
			}
			return p, c.who.authorize(repo, writing("pull_requests", role))
		}
	}
	return nil, unresolved("a node with the global id of", id)
}

func (c *call) pullByNode(id string) (*pull, error) {
	return c.pullToMutate(id, func(p *pull) bool { return nodeID("PR", p.id) == id })
}

func (c *call) threadMutation(resolved bool) resolver {
	return func(args arguments) (any, error) {
		id := args.input().text("threadId")
		thread := func(p *pull) *remark { return find(p.threads(), func(t *remark) bool { return t.threadID() == id }) }
		p, err := c.pullToMutate(id, func(p *pull) bool { return thread(p) != nil })
		if err != nil {
			return nil, err
		}
		c.resolveThread(thread(p), c.who.account, resolved)
		return object{"thread": threadObject(thread(p)), "clientMutationId": args.input()["clientMutationId"]}, nil
	}
}

func (c *call) draftMutation(draft bool) resolver {
	return func(args arguments) (any, error) {
		p, err := c.pullByNode(args.input().text("pullRequestId"))
		if err != nil {
			return nil, err
		}
		if p.draft != draft {
			kind, action := "ready_for_review", "ready_for_review"
			if p.draft = draft; draft {
				kind, action = "convert_to_draft", "converted_to_draft"
			}
			c.record(p.issue, c.who.account, issueEvent{kind: kind})
			c.emitIssue(p.issue, c.who.account, event{Action: action})
			c.endAutoMerge(p, c.who.account, "Pull request was converted to draft")
		}
		return object{"pullRequest": c.pullObject(p), "clientMutationId": args.input()["clientMutationId"]}, nil
	}
}
