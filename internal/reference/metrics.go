package main

import (
	"go/ast"
	"go/token"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A metric is read from the code that declares it, since a running node lists only those of the
// features that are on, and no labelled one before its first use.
type metric struct {
	name, help string
	labels     []string
}

var metricName = regexp.MustCompile(`^weir(_[a-z]+)+$`)

// findMetrics returns each expression that holds a metric's name, then a sentence, and then any labels, all as
// string literals. A prometheus.Labels in the same function labels all of that function's metrics.
func findMetrics(file *ast.File) (found []metric) {
	for _, declaration := range file.Decls {
		var common []string
		ast.Inspect(declaration, func(node ast.Node) bool {
			common = append(common, constantLabels(node)...)
			texts := directTexts(node)
			if len(texts) < 2 || !metricName.MatchString(texts[0]) || !strings.HasSuffix(texts[1], ".") {
				return true
			}
			found = append(found, metric{name: texts[0], help: texts[1], labels: slices.Concat(common, texts[2:])})
			return false
		})
	}
	return found
}

// directTexts returns the string literals among a call's arguments or a composite literal's values.
// It looks into composite literals, and not into other calls.
func directTexts(node ast.Node) (texts []string) {
	var parts []ast.Expr
	switch n := node.(type) {
	case *ast.CallExpr:
		parts = n.Args
	case *ast.CompositeLit:
		parts = n.Elts
	case *ast.KeyValueExpr:
		parts = []ast.Expr{n.Value}
	case *ast.BinaryExpr: // a long text, in pieces
		if pieces := slices.Concat(directTexts(n.X), directTexts(n.Y)); len(pieces) == 2 {
			return []string{pieces[0] + pieces[1]}
		}
	case *ast.BasicLit:
		if n.Kind == token.STRING {
			text, _ := strconv.Unquote(n.Value) // the parser has accepted it
			return []string{text}
		}
	}
	for _, part := range parts {
		if _, isCall := part.(*ast.CallExpr); !isCall {
			texts = append(texts, directTexts(part)...)
		}
	}
	return texts
}

func constantLabels(node ast.Node) (names []string) {
	literal, isLiteral := node.(*ast.CompositeLit)
	if !isLiteral {
		return nil
	}
	selector, isSelector := literal.Type.(*ast.SelectorExpr)
	if !isSelector || selector.Sel.Name != "Labels" {
		return nil
	}
	for _, element := range literal.Elts {
		names = append(names, directTexts(element.(*ast.KeyValueExpr).Key)...)
	}
	return names
}

func writeMetrics(page *strings.Builder, metrics []metric) {
	page.WriteString("\n## Metrics\n\nThe admin listener serves these at `/metrics`, each while its feature is on.\n")
	writeTableHead(page, "Metric", "Labels", "Meaning")
	slices.SortFunc(metrics, func(a, b metric) int { return strings.Compare(a.name, b.name) })
	for _, m := range metrics {
		writeRow(page, quoted(m.name), strings.Join(m.labels, ", "), m.help)
	}
}
