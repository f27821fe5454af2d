// Command reference writes docs/reference.md and deploy/weir.schema.json from the code.
// scripts/generate runs it.
//
// A setting's description is the comment on its struct field. It may end with "Default: ...".
// A default that starts with a value in backticks is held to the code by this package's tests.
package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/weir/weir/internal/cli"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/loadtest/crowd"
	"github.com/weir/weir/internal/loadtest/rehearse"
	"github.com/weir/weir/internal/loadtest/simulate"
	"github.com/weir/weir/internal/yamlfile"
)

const introduction = `# Reference

<!-- scripts/generate writes this page from the code. Change the comments and help texts there. -->

[Settings](#settings) | [Scenarios](#scenarios) | [Commands](#commands) | [Metrics](#metrics)

## Settings

These go in weir.yaml. [Configuration](configuration.md) says how it is read, how values are written, and what reloads.
`

const scenariosIntroduction = `
## Scenarios

[weir rehearse](rehearsal.md) and [weir simulate](simulation.md) read a file given with ` + "`--scenario`" + `. It holds
the crowd's settings and the command's own, side by side. A flag overrides the file.
`

func main() {
	files, err := generate(".")
	if err != nil {
		log.Fatal(err)
	}
	for name, text := range files {
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

// generate returns the text of each file, by its path in the repository at root.
func generate(root string) (map[string]string, error) {
	code, err := readSource(filepath.Join(root, "internal"))
	if err != nil {
		return nil, err
	}
	settings, scenarios := allSections(code)
	if err := errors.Join(checkDescribed(settings), checkDescribed(scenarios)); err != nil {
		return nil, err
	}
	var page strings.Builder
	page.WriteString(introduction)
	writeSections(&page, settings)
	page.WriteString(scenariosIntroduction)
	writeSections(&page, scenarios)
	page.WriteString("\n## Commands\n")
	writeCommands(&page, cli.Command())
	writeMetrics(&page, code.metrics)
	hints := yamlfile.Hints{Choices: choices, Examples: examples, Describe: code.describe}
	return map[string]string{
		"docs/reference.md":       page.String(),
		"deploy/weir.schema.json": string(yamlfile.Schema[config.File]("weir.yaml", hints)),
	}, nil
}

func allSections(code *source) (settings, scenarios []*section) {
	plan := reflect.TypeFor[crowd.Plan]()
	settings = code.sections("The top level", reflect.TypeFor[config.File](), nil)
	scenarios = code.sections("The crowd", plan, nil)
	scenarios = append(scenarios, code.sections("A rehearsal", reflect.TypeFor[rehearse.Scenario](), plan)...)
	scenarios = append(scenarios, code.sections("A simulation", reflect.TypeFor[simulate.Options](), plan)...)
	return settings, scenarios
}

// writeRow writes one row of a Markdown table.
func writeRow(page *strings.Builder, cells ...string) {
	for _, cell := range cells {
		fmt.Fprintf(page, "| %s ", strings.ReplaceAll(cell, "|", `\|`))
	}
	page.WriteString("|\n")
}

func writeTableHead(page *strings.Builder, names ...string) {
	page.WriteString("\n")
	writeRow(page, names...)
	page.WriteString(strings.Repeat("| --- ", len(names)) + "|\n")
}

func quoted(text string) string { return "`" + text + "`" }
