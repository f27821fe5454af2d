// Package cli is the weir command: one file for each subcommand, and the only
// place that chooses back ends.
package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
)

// Main runs the command line and returns the exit status.
func Main() int {
	root := &cobra.Command{
		Use:           "weir",
		Short:         "Keep a site standing, and fair, when everyone arrives at once",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.AddCommand(demoCommand(), serveCommand(), initCommand(), checkCommand(), explainCommand(), replayCommand(), schemaCommand(), versionCommand())
	root.AddCommand(roomCommands()...)
	root.AddCommand(formCommands()...)
	root.AddCommand(crowdCommands()...)
	if err := root.Execute(); err != nil {
		fmt.Fprintln(os.Stderr, "weir:", err)
		return 1
	}
	return 0
}

const defaultConfigPath = "weir.yaml"

// configFlag adds -c to a command.
func configFlag(cmd *cobra.Command) *string {
	return cmd.Flags().StringP("config", "c", defaultConfigPath, "the configuration `file`")
}
