package cli

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/form/draw"
	"github.com/weir/weir/internal/form/draw/lottery"
)

func readTimeFlag(name, text string, zone *time.Location) (time.Time, error) {
	at, ok := config.ReadTime(text, zone)
	if !ok {
		return at, fmt.Errorf("--%s: %q is not a time with its offset; write it like 2027-08-01T12:00:00+01:00", name, text)
	}
	return at, nil
}

// deadlineFlags adds the flags that say how long winners have, and returns the function that reads them.
func deadlineFlags(cmd *cobra.Command) func(*time.Location) (draw.Deadline, error) {
	by := cmd.Flags().String("accept-by", "", "the `time` at which a place that was not accepted passes on")
	within := cmd.Flags().String("accept-within", "",
		"the least `time` that someone has who is promoted from the reserve list (default: as before, or 7 days)")
	return func(zone *time.Location) (deadline draw.Deadline, err error) {
		switch {
		case cmd.Flags().Changed("accept-by"):
		case *within != "":
			return deadline, errors.New("--accept-within needs --accept-by")
		default:
			return deadline, nil
		}
		deadline.AcceptBy, err = readTimeFlag("accept-by", *by, zone)
		if err != nil || *within == "" {
			return deadline, err
		}
		deadline.AcceptWithin, err = weir.ParseDuration(*within)
		if err != nil {
			return deadline, fmt.Errorf("--accept-within: %w", err)
		}
		return deadline, nil
	}
}

func drawDeadlineCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "deadline FORM",
		Short:   "Give the winners a date to accept by, or a later one",
		Example: "  weir draw deadline housing --accept-by 2027-08-22T12:00:00+01:00 --accept-within '10 days'",
	}
	readDeadline := deadlineFlags(cmd)
	_ = cmd.MarkFlagRequired("accept-by") // fails only for an unknown flag
	withLottery(cmd, "set the date to accept a place in", func(file *config.File, l lottery.Lottery) error {
		deadline, err := readDeadline(file.FormNamed(l.Register.Name).TimeZone)
		if err != nil {
			return err
		}
		if err := l.Register.SetDeadline(cmd.Context(), deadline, time.Now()); err != nil {
			return err
		}
		fmt.Fprintf(l.Out, "Winners must accept by %s. Run weir draw record, and publish %s.\n",
			deadline.AcceptBy.Format(time.RFC3339), draw.ChangesFile)
		return nil
	})
	return cmd
}

func drawRecordCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "record FORM",
		Short:   "Write what has happened to the places since the draw, for anyone to check",
		Example: "  weir draw record housing",
	}
	withLottery(cmd, "", func(_ *config.File, l lottery.Lottery) error { return l.Record(cmd.Context()) })
	return cmd
}

func reportPlaces(out io.Writer, places *draw.Tally) {
	switch {
	case places == nil:
		fmt.Fprintf(out, "There is no %s, so nothing after the draw was checked.\n\n", draw.ChangesFile)
	case places.Changes == 0:
		fmt.Fprintf(out, "%s records no change since the draw.\n\n", draw.ChangesFile)
	default:
		fmt.Fprintf(out, "Freed places passed down the reserve list in order, up to the last change, at %s.\n",
			places.Last.Format(time.RFC3339))
		fmt.Fprintf(out, "Holding a place: %d\nHave accepted it: %d\nPromotions: %d\nDeadlines extended: %d\n\n",
			places.Holders, places.Accepted, places.Promoted, places.Extended)
	}
}
