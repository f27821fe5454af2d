package cli

import (
	"errors"
	"fmt"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/admin/staff"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/node"
)

func staffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "staff",
		Short: "Add, list and revoke the accounts that may use the dashboard",
		Long: `Each role may do all that those before it may:

  viewer      sees the figures
  helpdesk    finds and reads registrations
  caseworker  corrects them, and decides on them
  operator    does everything, as the admin token does

A change takes effect at once, on every node. Weir need not be running.`,
		// Without these, cobra answers a mistyped subcommand with the help and a status of 0.
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(staffAddCommand(), staffListCommand(), staffRevokeCommand())
	return cmd
}

// onRoster makes a command run on the accounts of the configuration that -c names.
func onRoster(cmd *cobra.Command, run func(file *config.File, roster *staff.Roster, args []string) error) {
	configPath := configFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		file, err := config.Load(*configPath)
		if err != nil {
			return err
		}
		saved, closeStore, err := node.OpenAdminStore(file)
		if err != nil {
			return err
		}
		defer func() { _ = closeStore() }()
		return run(file, staff.New(saved), args)
	}
}

func oneName(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return errors.New("give one name, in quotes if it has a space")
	}
	return nil
}

func staffAddCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "add NAME --role ROLE",
		Short:   "Make an account, and print its token",
		Example: "  weir staff add desk-1 --role helpdesk",
		Args:    oneName,
	}
	role := cmd.Flags().String("role", "", "viewer, helpdesk, caseworker or operator")
	onRoster(cmd, func(file *config.File, roster *staff.Roster, args []string) error {
		account, token, err := roster.Add(cmd.Context(), args[0], *role)
		if err != nil {
			return err
		}
		audit(cmd, file, fmt.Sprintf("add/added the account %s, as %s", account.Name, account.Role), nil)
		fmt.Fprintf(cmd.ErrOrStderr(), "Added %s as %s. Their token, shown only now:\n", account.Name, account.Role)
		fmt.Fprintln(cmd.OutOrStdout(), token)
		return nil
	})
	return cmd
}

func staffListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the accounts", Args: cobra.NoArgs}
	onRoster(cmd, func(_ *config.File, roster *staff.Roster, _ []string) error {
		accounts, err := roster.List(cmd.Context())
		if err != nil {
			return err
		}
		table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "NAME\tROLE\tADDED")
		for _, account := range accounts {
			fmt.Fprintf(table, "%s\t%s\t%s\n", account.Name, account.Role, account.Added.Format(time.DateOnly))
		}
		return table.Flush()
	})
	return cmd
}

func staffRevokeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "revoke NAME", Short: "End an account", Args: oneName}
	onRoster(cmd, func(file *config.File, roster *staff.Roster, args []string) error {
		account, err := roster.Revoke(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		audit(cmd, file, "revoke/revoked the account "+account.Name, nil)
		if file.Redis != nil {
			if err := roster.AwaitNodes(cmd.Context()); err != nil {
				return fmt.Errorf("the revocation may not have reached the nodes, so check it with weir staff list: %w", err)
			}
		}
		fmt.Fprintf(cmd.OutOrStdout(), "Revoked %s.\n", account.Name)
		return nil
	})
	return cmd
}
