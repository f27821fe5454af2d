package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/node"
)

func backupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "backup --out FILE",
		Short:   "Copy the SQLite database and the rest of data_dir into one file, even while they are in use",
		Example: "  weir backup --out backup.db",
		Args:    cobra.NoArgs,
	}
	configPath := configFlag(cmd)
	out := cmd.Flags().StringP("out", "o", "", "the new `file` to write")
	_ = cmd.MarkFlagRequired("out")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		file, err := config.Load(*configPath)
		if err != nil {
			return err
		}
		err = node.Backup(cmd.Context(), file, *out)
		// Recording a failure would create a mistyped data_dir, and the next attempt would back that up.
		if _, missing := os.Stat(string(file.DataDir)); missing == nil {
			audit(cmd, file, "copy/copied the whole database", err)
		}
		if err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s.\n", *out)
		if file.Database != "" {
			fmt.Fprintln(cmd.ErrOrStderr(), "weir: it has no registrations; back up PostgreSQL with pg_dump")
		}
		if file.Redis != nil {
			fmt.Fprintln(cmd.ErrOrStderr(), "weir: it has no lines or counters, which are in Redis")
		}
		return nil
	}
	return cmd
}

func restoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "restore FILE",
		Short:   "Fill an empty data_dir from a backup",
		Example: "  weir restore backup.db",
		Args:    cobra.ExactArgs(1),
	}
	configPath := configFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		file, err := config.Load(*configPath)
		if err != nil {
			return err
		}
		if err := node.Restore(cmd.Context(), file, args[0]); err != nil {
			return err
		}
		audit(cmd, file, "restore/restored a backup", nil)
		fmt.Fprintf(cmd.OutOrStdout(), "Restored %s. Repeat any revocation or erasure since the backup.\n", file.DataDir)
		return nil
	}
	return cmd
}
