package importer

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/submit-queue/submit-queue/internal/yamlfile"
)

// maxTOML bounds the files of bors and Kodiak, which serve one repository each.
const maxTOML = 64 << 10

// parseTOML gives the same tree as for YAML. The library's decoder judges the file, and only
// its parser knows the lines.
func parseTOML(text string) (*yamlfile.Node, error) {
	if len(text) > maxTOML {
		return nil, errWrongKind
	}
	if err := toml.Unmarshal([]byte(text), new(map[string]any)); err != nil {
		problem := yamlfile.Problem{Message: fmt.Sprintf("this is not valid TOML (%s)", strings.TrimPrefix(err.Error(), "toml: "))}
		if e, ok := errors.AsType[*toml.DecodeError](err); ok {
			problem.Line, _ = e.Position()
		}
		return nil, problem
	}
	var p tomlParser
	p.Reset([]byte(text))
	root := &yamlfile.Node{Kind: yamlfile.Map}
	table := root
	for p.NextExpression() {
		switch e := p.Expression(); e.Kind {
		case unstable.KeyValue:
			p.assign(table, e)
		case unstable.Table:
			table = p.descend(root, e)
		case unstable.ArrayTable:
			list := p.descend(root, e)
			table = &yamlfile.Node{Kind: yamlfile.Map, Line: list.Line}
			list.Kind, list.Items = yamlfile.List, append(list.Items, table)
		}
	}
	return root, p.Error()
}

type tomlParser struct{ unstable.Parser }

// descend returns the node that an expression's dotted key names, and makes it if need be.
func (p *tomlParser) descend(n *yamlfile.Node, e *unstable.Node) *yamlfile.Node {
	for keys := e.Key(); keys.Next(); {
		if len(n.Items) > 0 {
			n = n.Items[len(n.Items)-1]
		}
		key, line := string(keys.Node().Data), p.Shape(keys.Node().Raw).Start.Line
		i := slices.IndexFunc(n.Fields, func(f yamlfile.Field) bool { return f.Key == key })
		if i < 0 {
			i = len(n.Fields)
			n.Fields = append(n.Fields, yamlfile.Field{Key: key, Line: line, Value: &yamlfile.Node{Kind: yamlfile.Map, Line: line}})
		}
		n = n.Fields[i].Value
	}
	return n
}

func (p *tomlParser) assign(table *yamlfile.Node, e *unstable.Node) {
	p.fill(p.descend(table, e), e.Value())
}

func (p *tomlParser) fill(n *yamlfile.Node, from *unstable.Node) {
	switch from.Kind {
	case unstable.InlineTable:
		n.Kind = yamlfile.Map
		for fields := from.Children(); fields.Next(); {
			p.assign(n, fields.Node())
		}
	case unstable.Array:
		n.Kind = yamlfile.List
		for items := from.Children(); items.Next(); {
			item := &yamlfile.Node{Line: n.Line}
			p.fill(item, items.Node())
			n.Items = append(n.Items, item)
		}
	case unstable.Integer:
		n.Kind, n.Text = yamlfile.Scalar, strings.ReplaceAll(string(from.Data), "_", "")
	default:
		n.Kind, n.Text = yamlfile.Scalar, string(from.Data)
	}
}
