package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/node"
)

func backupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "backup --out FILE",
		Short:   "Copy the SQLite database, even while it is in use",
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
		db, err := node.OpenExistingDatabase(cmd.Context(), file)
		if err != nil {
			return err
		}
		defer db.Close()
		err = db.Backup(cmd.Context(), *out)
		audit(cmd, file, "copy/copied the whole database", err)
		if err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s.\n", *out)
		return nil
	}
	return cmd
}
