package markdown

import (
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// blocks knows only the syntax that decides where a fenced block starts and ends. It leaves out
// HTML, since a fence directly under <details> was meant as a fence. The priorities are goldmark's.
var blocks = parser.NewParser(parser.WithBlockParsers(
	util.Prioritized(parser.NewListParser(), 300),
	util.Prioritized(parser.NewListItemParser(), 400),
	util.Prioritized(parser.NewCodeBlockParser(), 500),
	util.Prioritized(parser.NewFencedCodeBlockParser(), 700),
	util.Prioritized(parser.NewBlockquoteParser(), 800),
	util.Prioritized(parser.NewParagraphParser(), 1000),
))

// DeepNesting matches a line that starts with more quote and list marks than anyone writes. The
// parser takes quadratic time over such lines.
var DeepNesting = regexp.MustCompile(`(?m)^(?:[ \t]*(?:>|[-+*][ \t]|\d{1,9}[.)][ \t])){20}.*`)

// Fence is a fenced code block.
type Fence struct {
	// Info is what follows the opening fence, such as a language.
	Info string
	// Text is its content, without the indentation of the list that it may be in.
	Text string
	// The opening fence is at byte Start of the source, and the content ends before byte End.
	Start, End int
}

// Fences lists the fenced code blocks of a text with LF line ends, apart from those in quotes.
func Fences(source string) []Fence {
	parsed := []byte(DeepNesting.ReplaceAllStringFunc(source, func(line string) string {
		return ">" + strings.Repeat("x", len(line)-1) // as long as it was, to keep the offsets
	}))
	var fences []Fence
	var visit func(ast.Node)
	visit = func(n ast.Node) {
		if block, ok := n.(*ast.FencedCodeBlock); ok {
			fences = append(fences, fenceOf(block, []byte(source)))
		}
		for child := n.FirstChild(); child != nil && n.Kind() != ast.KindBlockquote; child = child.NextSibling() {
			visit(child)
		}
	}
	visit(blocks.Parse(text.NewReader(parsed)))
	return fences
}

func fenceOf(block *ast.FencedCodeBlock, source []byte) Fence {
	lines := block.Lines()
	f := Fence{Text: string(lines.Value(source)), Start: block.Pos(), End: block.Pos()}
	if block.Info != nil {
		f.Info = string(block.Info.Segment.Value(source))
	}
	if n := lines.Len(); n > 0 {
		f.End = lines.At(n - 1).Stop
	}
	return f
}
