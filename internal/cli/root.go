// Package cli is the weir command. It parses flags and prints, in one file for each subcommand.
package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/form"
)

// Main runs the command line and returns the exit status.
func Main() int {
	if err := Command().Execute(); err != nil {
		fmt.Fprintln(os.Stderr, "weir:", err)
		return 1
	}
	return 0
}

// Command returns weir with all its subcommands.
func Command() *cobra.Command {
	root := &cobra.Command{
		Use:           "weir",
		Short:         "Keep a site standing, and fair, when everyone arrives at once",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.AddCommand(
		demoCommand(), serveCommand(), workCommand(), initCommand(), checkCommand(), explainCommand(),
		siteCommand(), exportCommand(), backupCommand(), restoreCommand(), staffCommand(), keysCommand(),
		drawCommand(), replayCommand(), rehearseCommand(), simulateCommand(), textsCommand(), schemaCommand(),
		versionCommand(),
	)
	return root
}

const defaultConfigPath = "weir.yaml"

// configFlag adds -c to a command.
func configFlag(cmd *cobra.Command) *string {
	return cmd.Flags().StringP("config", "c", defaultConfigPath, "the configuration `file`")
}

// untilInterrupted ends at the first signal, and leaves a second one to end the process.
func untilInterrupted(cmd *cobra.Command) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// loadForm reads the configuration and the form that a command's arguments name.
func loadForm(configPath string, args []string) (*config.File, form.Definition, error) {
	file, err := config.Load(configPath)
	if err != nil {
		return nil, form.Definition{}, err
	}
	var names []string
	for _, settings := range file.Forms {
		if len(args) == 1 && settings.Name == args[0] {
			definition, err := settings.ReadDefinition(file.Pages)
			return file, definition, err
		}
		names = append(names, settings.Name)
	}
	err = fmt.Errorf("name one of the forms in %s, which are [%s]", configPath, strings.Join(names, ", "))
	return nil, form.Definition{}, err
}
