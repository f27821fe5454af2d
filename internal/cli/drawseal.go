package cli

import (
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/form/draw"
	"github.com/weir/weir/internal/form/draw/lottery"
	"github.com/weir/weir/internal/form/registry"
)

type sealFlags struct {
	winners, reserve         int
	by, quotas, at, ceremony string
	lottery.SealOptions
}

func drawSealCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "seal FORM",
		Short: "Close the list for good, and write it out with the draw's rules",
		Long: `Close the list for good, and write its references with the draw's rules.
The randomness is the first drand round from --at, or a ceremony held then.

Until the seal, people who joined a room's line before the form closed may still
finish, and unconfirmed registrations may be confirmed. Let the line empty and
the last codes be answered first.`,
		Example: `  weir draw seal housing --winners 10000 --reserve 2000 --at 2027-08-01T12:00:00+01:00
  weir draw seal housing --by wilaya --quotas quotas.csv --at 2027-08-01T12:00:00+01:00 \
    --ceremony "Forty dice, thrown one by one on national television"`,
	}
	var f sealFlags
	flags := cmd.Flags()
	flags.IntVar(&f.winners, "winners", 0, "how many win, in a draw without quotas")
	flags.IntVar(&f.reserve, "reserve", 0, "the length of the reserve list, or of each group's")
	flags.StringVar(&f.by, "by", "", "the choice `field` whose options have quotas")
	flags.StringVar(&f.quotas, "quotas", "", "a CSV `file` with columns for that field, winners and, if you like, reserve")
	flags.StringVar(&f.at, "at", "", "the future `time` of the randomness")
	flags.StringVar(&f.ceremony, "ceremony", "", "how a public ceremony will give the randomness, instead of drand")
	flags.BoolVar(&f.Early, "early", false, "close the list before the form's closing time")
	flags.BoolVar(&f.WithoutUnchecked, "without-unchecked", false,
		"leave out the registrations that are still being checked")
	flags.BoolVar(&f.WithoutClaims, "without-claims", false,
		"leave out the undecided rival claims, but for one that passed against a rejected registration")
	flags.BoolVar(&f.WithoutUnconfirmed, "without-unconfirmed", false,
		"leave out the registrations that wait for their code")
	flags.BoolVar(&f.WithUnproved, "with-unproved", false, "enter the registrations that were let in without a code")
	flags.BoolVar(&f.WithoutUnproved, "without-unproved", false, "leave those out")
	flags.BoolVar(&f.DryRun, "dry-run", false, "show what would be sealed, and change nothing")
	_ = cmd.MarkFlagRequired("at") // fails only for an unknown flag
	cmd.MarkFlagsOneRequired("winners", "quotas")
	cmd.MarkFlagsMutuallyExclusive("winners", "quotas")
	cmd.MarkFlagsMutuallyExclusive("with-unproved", "without-unproved")
	cmd.MarkFlagsRequiredTogether("by", "quotas")
	withLottery(cmd, "seal/sealed the list of", func(file *config.File, l lottery.Lottery) error {
		stored := &l.Register.Form
		rules, err := f.rules(stored, file.FormNamed(stored.Name).TimeZone)
		if err != nil {
			return err
		}
		return l.Seal(cmd.Context(), rules, f.SealOptions)
	})
	return cmd
}

func (f sealFlags) rules(stored *registry.Form, zone *time.Location) (draw.Rules, error) {
	everyone := draw.Quota{Winners: f.winners, Reserve: f.reserve}
	rules := draw.Rules{Form: stored.Name, GroupBy: f.by, Quotas: map[string]draw.Quota{"": everyone}}
	at, err := readTimeFlag("at", f.at, zone)
	if err != nil {
		return rules, err
	}
	rules.Source = draw.Drand(at)
	if f.ceremony != "" {
		rules.Source = draw.Source{Ceremony: f.ceremony, At: at.UTC()}
	}
	if f.by == "" {
		return rules, nil
	}
	// Only a choice, as the list shows each entry's answer to it.
	i := stored.Index(f.by)
	if i < 0 || stored.Fields[i].Options == nil || stored.Fields[i].Optional {
		return rules, fmt.Errorf("--by: %q is not a required field of type choice", f.by)
	}
	file, err := os.Open(f.quotas)
	if err != nil {
		return rules, err
	}
	defer file.Close()
	if rules.Quotas, err = draw.ReadQuotas(file, stored.Fields[i], f.reserve); err != nil {
		return rules, fmt.Errorf("%s: %w", f.quotas, err)
	}
	return rules, nil
}
