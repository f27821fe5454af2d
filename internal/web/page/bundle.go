package page

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"
)

// These read only the plain forms that Weir's own scripts use.
var (
	commentOrIndent = regexp.MustCompile(`(?m)/\*\*([^*]|\*[^/])*\*/ ?|^[ \t]*//.*|^[ \t]+`)
	blankLines      = regexp.MustCompile(`\n\s*\n`)
	importStatement = regexp.MustCompile(`(?m)^import (?:(?:(\{[\w\s,]*\})|\* as (\w+)) from )?"([^"]+)";`)
	exportStatement = regexp.MustCompile(`(?m)^export (?:\{\};|((?:async function|function|const|class) (\w+)))`)
	otherStatement  = regexp.MustCompile(`(?m)^(import|export) .*`)
)

// compact returns a script without its comments and indentation.
func compact(script string) string {
	return blankLines.ReplaceAllString(commentOrIndent.ReplaceAllString(script, ""), "\n")
}

// BundleOf names the file that AddBundle makes of a module.
func BundleOf(module string) string { return strings.TrimSuffix(module, ".js") + ".bundle.js" }

// AddBundle publishes a module and all that it imports as one file. Apart, each would cost
// a request, and each level of imports a round trip. Call it after adding the modules.
func (s *Site) AddBundle(module string) {
	if s.file(BundleOf(module)) != nil {
		return
	}
	toRoot := strings.Repeat("../", strings.Count(module, "/"))
	// The version cannot be written here, as it depends on this very file.
	script := s.bundle(module, func(name string) string {
		return fmt.Sprintf("new URL(%q, import.meta.url).href", toRoot+name)
	})
	s.addFile(BundleOf(module), []byte(script))
}

// bundleForPage returns a module and all that it imports, as a script to put inside a page.
func (s *Site) bundleForPage(module string) string {
	return s.bundle(module, func(name string) string {
		return fmt.Sprintf("new URL(%q, location.href).href", s.URL(name))
	})
}

// A bundler joins a module and all that it imports into one script. Each module becomes a
// function that returns its exports, and runs after those that it imports.
type bundler struct {
	site   *Site
	script strings.Builder
	// variables names the constant that holds each module's exports.
	variables map[string]string
	// ownURL returns the expression that stands for a module's import.meta.url.
	ownURL func(name string) string
}

func (s *Site) bundle(name string, ownURL func(name string) string) string {
	b := &bundler{site: s, variables: map[string]string{}, ownURL: ownURL}
	b.add(name)
	return b.script.String()
}

// add returns the constant that holds a module's exports.
func (b *bundler) add(name string) string {
	if variable, added := b.variables[name]; added {
		return variable
	}
	variable := "$module" + strconv.Itoa(len(b.variables))
	b.variables[name] = variable

	source := compact(string(b.site.file(name).body))
	source = importStatement.ReplaceAllStringFunc(source, func(statement string) string {
		match := importStatement.FindStringSubmatch(statement)
		imported := b.add(path.Join(path.Dir(name), match[3]))
		binding := cmp.Or(strings.ReplaceAll(match[1], " as ", ": "), match[2])
		if binding == "" {
			return ""
		}
		return "const " + binding + " = " + imported + ";"
	})
	var exports []string
	for _, match := range exportStatement.FindAllStringSubmatch(source, -1) {
		if match[2] != "" {
			exports = append(exports, match[2])
		}
	}
	source = exportStatement.ReplaceAllString(source, "$1")
	if statement := otherStatement.FindString(source); statement != "" {
		panic(fmt.Sprintf("%s cannot be bundled: %s", name, statement))
	}
	source = strings.ReplaceAll(source, "import.meta.url", b.ownURL(name))
	fmt.Fprintf(&b.script, "const %s = (() => {%sreturn {%s};\n})();\n", variable, source, strings.Join(exports, ", "))
	return variable
}
