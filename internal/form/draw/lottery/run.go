package lottery

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/weir/weir/internal/form/draw"
	"github.com/weir/weir/internal/form/registry"
)

var errDrawn = errors.New("this draw has been run, and runs only once")

// Run ranks the sealed list, writes the results, and puts them on the receipts. deadline may be zero.
func (l Lottery) Run(ctx context.Context, randomness string, deadline draw.Deadline) error {
	state, err := l.Register.Draw(ctx)
	if err != nil {
		return err
	}
	if state.Seal == "" {
		return errors.New("the list is not sealed; see weir draw seal --help")
	}
	sealed, err := readSealed(l.Dir)
	if err != nil {
		return fmt.Errorf("%w; name the sealed folder with --dir", err)
	}
	if string(sealed.Seal) != state.Seal {
		return fmt.Errorf("%s is not the seal that was made, whose SHA-256 is %s",
			draw.SealFile, draw.Hash([]byte(state.Seal)))
	}
	// Only files that were lost, or never written, may be made again.
	if l.isPublished(draw.DrawFile) && l.isPublished(draw.ResultsFile) && state.Announced {
		return errDrawn
	}
	if !state.Announced && !deadline.AcceptBy.IsZero() {
		if err := deadline.After(state.Deadline).MayReplace(state.Deadline, time.Now()); err != nil {
			return err
		}
	}
	drawn, summary, err := draw.Run(sealed, randomness, time.Now())
	if err != nil {
		return err
	}
	kept, err := l.Register.KeepSummary(ctx, string(drawn.Draw))
	if err != nil {
		return err
	}
	if kept != string(drawn.Draw) {
		return errDrawn
	}
	if err := l.publish(draw.ResultsFile, drawn.Results); err != nil {
		return err
	}
	if err := l.publish(draw.DrawFile, drawn.Draw); err != nil {
		return err
	}
	fmt.Fprintf(l.Out, "Winners: %d\nOn the reserve list: %d\nPublish %s and %s from %s.\n",
		summary.Winners, summary.Reserve, draw.ResultsFile, draw.DrawFile, l.Dir)
	if err := l.announce(ctx, sealed, drawn, deadline); err != nil {
		return fmt.Errorf("the draw is made, but its results are not on the receipts; run the same command again: %w", err)
	}
	fmt.Fprintln(l.Out, "The results are on the receipts.")
	return l.Record(ctx)
}

func (l Lottery) announce(ctx context.Context, sealed draw.Sealed, drawn draw.Drawn, deadline draw.Deadline) error {
	// An earlier release kept the seal alone.
	seal, err := l.keepSeal(ctx, sealed, 0)
	if err != nil {
		return err
	}
	places, err := seal.ReadPlaces(drawn.Results)
	if err != nil {
		return err
	}
	return l.Register.Announce(ctx, places, deadline, time.Now())
}

// Record writes what has happened to the places since the draw.
func (l Lottery) Record(ctx context.Context) error {
	state, err := l.Register.Draw(ctx)
	if err != nil {
		return err
	}
	if !state.Announced {
		return registry.ErrNotAnnounced
	}
	summary, err := os.ReadFile(filepath.Join(l.Dir, draw.DrawFile))
	if err != nil || string(summary) != state.Summary {
		return fmt.Errorf("%s does not hold this draw's %s; name its folder with --dir", l.Dir, draw.DrawFile)
	}
	changes, err := l.Register.PlaceChanges(ctx)
	if err != nil {
		return err
	}
	text := draw.WriteChanges(changes)
	earlier, err := os.ReadFile(filepath.Join(l.Dir, draw.ChangesFile))
	if err == nil && !bytes.HasPrefix(text, earlier) {
		return fmt.Errorf("%s has lines that the database does not: it was edited, or the database was restored "+
			"from a backup; move it away to write a new one", filepath.Join(l.Dir, draw.ChangesFile))
	}
	if err := l.publish(draw.ChangesFile, text); err != nil {
		return err
	}
	if state.AcceptBy.IsZero() {
		fmt.Fprintln(l.Out, "Winners have no date to accept by, so no place lapses. Set one with weir draw deadline.")
	} else {
		fmt.Fprintf(l.Out, "Winners must accept by %s.\n", state.AcceptBy.Format(time.RFC3339))
	}
	fmt.Fprintf(l.Out, "Changes since the draw: %d\nPublish %s from %s. weir draw record brings it up to date.\n",
		len(changes), draw.ChangesFile, l.Dir)
	return nil
}
