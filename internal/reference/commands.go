package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// writeCommands describes each command under parent that does something itself.
func writeCommands(page *strings.Builder, parent *cobra.Command) {
	for _, command := range parent.Commands() {
		if command.Runnable() && command.IsAvailableCommand() {
			writeCommand(page, command)
		}
		writeCommands(page, command)
	}
}

func writeCommand(page *strings.Builder, command *cobra.Command) {
	fmt.Fprintf(page, "\n### %s\n\n%s: %s.\n", command.CommandPath(), quoted(command.UseLine()), command.Short)
	if command.Long != "" {
		fmt.Fprintf(page, "\n%s\n", command.Long)
	}
	if !command.HasAvailableLocalFlags() && !command.HasAvailableInheritedFlags() {
		return
	}
	writeTableHead(page, "Flag", "Meaning")
	writeFlag := func(flag *pflag.Flag) {
		value, usage := pflag.UnquoteUsage(flag)
		if flag.NoOptDefVal != "" {
			value = ""
		}
		name := strings.TrimSpace("--" + flag.Name + " " + strings.ToUpper(value))
		if flag.Shorthand != "" {
			name = "-" + flag.Shorthand + ", " + name
		}
		if !slices.Contains([]string{"0", "0s", "false", "[]"}, cmp.Or(flag.DefValue, "0")) {
			usage += " (default " + flag.DefValue + ")"
		}
		if !flag.Hidden {
			writeRow(page, quoted(name), usage)
		}
	}
	command.LocalFlags().VisitAll(writeFlag)
	command.InheritedFlags().VisitAll(writeFlag)
}
