package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/form/draw/lottery"
	"github.com/weir/weir/internal/node"
)

func drawCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "draw",
		Short: "Hold a lottery that anyone can check",
		Long: `Hold a lottery that anyone can check: seal the list and publish it, wait for the
randomness that the seal names, run the draw and publish the results.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(drawSealCommand(), drawRunCommand(), drawDeadlineCommand(), drawRecordCommand(),
		drawVerifyCommand())
	return cmd
}

// withLottery makes a command act on the lottery that its argument names. The form's
// name ends action, which is for the audit log, and is empty if the command changes nothing.
func withLottery(cmd *cobra.Command, action string, act func(*config.File, lottery.Lottery) error) {
	configPath := configFlag(cmd)
	dir := cmd.Flags().String("dir", "draw", "the `folder` of the files to publish")
	noSMS := new(bool)
	if action != "" {
		cmd.Flags().BoolVar(noSMS, "no-sms", false, "tell nobody of this by SMS")
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		file, definition, err := loadForm(*configPath, args)
		if err != nil {
			return err
		}
		if !definition.ByDraw {
			return fmt.Errorf("the form %s needs order: draw, which also tells its applicants so", definition.Name)
		}
		register, closeDatabase, err := node.OpenRegister(cmd.Context(), file, definition.Form)
		if err != nil {
			return err
		}
		defer closeDatabase()
		if file.SMS != nil && !*noSMS {
			register.SendNotices()
		}
		if action != "" && register.SendsNotices() && file.ReceiptsURL(file.FormNamed(definition.Name)) == "" {
			fmt.Fprintln(cmd.ErrOrStderr(), "A winner's SMS has no link until you set the form's origin and restart Weir.")
		}
		err = act(file, lottery.Lottery{
			Register: register, Closes: definition.Schedule.Closes, HasRooms: len(file.Rooms) > 0,
			Dir: *dir, Out: cmd.OutOrStdout(),
		})
		isDryRun, _ := cmd.Flags().GetBool("dry-run") // false if there is no such flag
		if action != "" && !isDryRun {
			audit(cmd, file, action+" "+definition.Name, err)
		}
		return err
	}
}

func drawRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run FORM",
		Short: "Rank the sealed list, once, and tell everyone their result",
		Example: "  weir draw run housing --randomness round.json --accept-by 2027-08-15T12:00:00+01:00\n" +
			"  weir draw run housing --randomness '4 1 6 6 2 5 3 1 2 4 6 3'",
	}
	randomness := cmd.Flags().String("randomness", "",
		"the drand round's signature, a .json `file` with drand's reply, or the ceremony's value")
	_ = cmd.MarkFlagRequired("randomness") // fails only for an unknown flag
	readDeadline := deadlineFlags(cmd)
	withLottery(cmd, "run/ran the draw of", func(file *config.File, l lottery.Lottery) error {
		deadline, err := readDeadline(file.FormNamed(l.Register.Name).TimeZone)
		if err != nil {
			return err
		}
		if filepath.Ext(*randomness) == ".json" {
			reply, err := os.ReadFile(*randomness)
			if err != nil {
				return err
			}
			*randomness = gjson.GetBytes(reply, "signature").Str
		}
		return l.Run(cmd.Context(), *randomness, deadline)
	})
	return cmd
}

func drawVerifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "verify [FOLDER]",
		Short:   "Check a draw from its published files alone",
		Example: "  weir draw verify draw",
		Args:    cobra.MaximumNArgs(1),
	}
	dir := cmd.Flags().String("dir", "draw", "the `folder` of the published files")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 {
			*dir = args[0]
		}
		return verifyDraw(cmd.OutOrStdout(), *dir)
	}
	return cmd
}

func verifyDraw(out io.Writer, dir string) error {
	verified, err := lottery.Verify(dir)
	if err != nil {
		return err
	}
	seal, summary := verified.Seal, verified.Summary
	fmt.Fprintf(out, "The results follow from the seal.\nEntries: %d\nWinners: %d\nOn the reserve list: %d\n\n",
		seal.Entries, summary.Winners, summary.Reserve)
	reportPlaces(out, verified.Places)
	fmt.Fprintf(out, "Check for yourself that this seal was public before %s:\n  SHA-256 %s\n",
		seal.Source.At.Format(time.RFC3339), summary.SealSHA256)
	if seal.Source.Ceremony != "" {
		fmt.Fprintf(out, "and that the ceremony (%q) gave:\n  %s\n", seal.Source.Ceremony, summary.Randomness)
	}
	return nil
}
