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
)

// SealOptions are the operator's answers to what would otherwise stop a seal.
type SealOptions struct {
	// Early closes the list before the form's closing time.
	Early bool
	// These leave out what is still being checked, undecided rival claims, and what waits for its code.
	WithoutUnchecked, WithoutClaims, WithoutUnconfirmed bool
	// One of these must be set if anyone was let in without a code.
	WithUnproved, WithoutUnproved bool
	// DryRun shows the seal, and changes nothing.
	DryRun bool
}

// mostReadings bounds how often one seal reads a list that its own upholding of claims has changed.
const mostReadings = 4

var errSealed = errors.New("this list is already sealed, and its rules and entries cannot change")

// Seal closes the form for good, and writes its list with the rules.
func (l Lottery) Seal(ctx context.Context, rules draw.Rules, o SealOptions) error {
	state, err := l.Register.Draw(ctx)
	if err != nil {
		return err
	}
	now := time.Now()
	published := l.isPublished(draw.SealFile)
	switch {
	case state.Seal != "" && published && l.isPublished(draw.EntriesFile):
		return errSealed
	case state.Seal != "":
		return l.sealAgain(ctx, []byte(state.Seal), rules, o)
	case published:
		return l.holdsAnother()
	case !state.Closed && !o.Early && l.Closes.After(now):
		return fmt.Errorf("people were told that the form closes at %s; wait, or add --early",
			l.Closes.Format(time.RFC3339))
	}
	if err := rules.Check(now); err != nil {
		return err
	}
	if !state.Closed && l.HasRooms && !l.Closes.IsZero() && !o.DryRun {
		fmt.Fprintln(l.Out, "Whoever joined the line before the closing time may finish only until the seal.")
	}
	// Closing cannot be undone, so first see that the list could be sealed as it is.
	if !state.Closed || o.DryRun {
		sealed, err := l.list(ctx, rules, o, now)
		if o.DryRun {
			_, _ = l.Out.Write(sealed.Seal)
			return err
		}
		if err != nil && !errors.Is(err, errUnchecked) {
			return err
		}
	}
	if err := os.MkdirAll(l.Dir, 0o755); err != nil {
		return err
	}
	if !state.Closed {
		if err := l.Register.Close(ctx); err != nil {
			return err
		}
		fmt.Fprintln(l.Out, "The form is now closed.")
	}
	return l.sealClosed(ctx, rules, o)
}

// sealClosed looks for claims to uphold after it has read the list, as a check may reject their opponent meanwhile.
func (l Lottery) sealClosed(ctx context.Context, rules draw.Rules, o SealOptions) error {
	for range mostReadings {
		mark, err := l.Register.HistoryMark(ctx)
		if err != nil {
			return err
		}
		entries, err := l.entries(ctx, rules, o)
		if err != nil {
			return err
		}
		upheld, err := l.upholdUnopposed(ctx, rules, o)
		if err != nil {
			return err
		}
		if upheld > 0 {
			fmt.Fprintf(l.Out, "Claims that passed, and take the place of a rejected registration: %d\n", upheld)
			continue
		}
		sealed, err := draw.Close(rules, entries, time.Now())
		if err != nil {
			return err
		}
		return l.publishSeal(ctx, sealed, mark)
	}
	return errors.New("claims are still passing their checks; seal again once the workers have finished")
}

func (l Lottery) upholdUnopposed(ctx context.Context, rules draw.Rules, o SealOptions) (int, error) {
	unopposed, err := l.unopposedClaims(ctx, rules, o)
	if err != nil {
		return 0, err
	}
	for _, claim := range unopposed {
		if err := l.Register.UpholdUnopposed(ctx, claim.Reference, time.Now()); err != nil {
			return 0, err
		}
	}
	return len(unopposed), nil
}

// sealAgain writes files that were lost, if the rules are the same.
func (l Lottery) sealAgain(ctx context.Context, text []byte, rules draw.Rules, o SealOptions) error {
	first, err := draw.ReadSeal(text)
	if err != nil {
		return err
	}
	list, err := l.Register.SealedList(ctx)
	if err != nil {
		return err
	}
	var entries []draw.Entry
	if len(list) > 0 {
		entries, err = first.ReadEntries(list)
	} else {
		entries, err = l.entries(ctx, rules, o) // an earlier release kept no copy
	}
	if err != nil {
		return err
	}
	sealed, err := draw.Close(rules, entries, first.SealedAt)
	switch {
	case err != nil:
		return err
	case !bytes.Equal(sealed.Seal, text):
		return errSealed
	case o.DryRun:
		_, err = l.Out.Write(text)
		return err
	}
	onDisk, err := os.ReadFile(filepath.Join(l.Dir, draw.SealFile))
	if err == nil && !bytes.Equal(onDisk, text) {
		return l.holdsAnother()
	}
	if err := os.MkdirAll(l.Dir, 0o755); err != nil {
		return err
	}
	return l.publishSeal(ctx, sealed, 0)
}

func (l Lottery) holdsAnother() error {
	return fmt.Errorf("%s holds another draw; name a new folder with --dir", l.Dir)
}

// keepSeal stores a seal with its entries, and marks whoever is not among them.
func (l Lottery) keepSeal(ctx context.Context, sealed draw.Sealed, mark int64) (draw.Seal, error) {
	seal, err := draw.ReadSeal(sealed.Seal)
	if err != nil {
		return seal, err
	}
	entries, err := seal.ReadEntries(sealed.Entries)
	if err != nil {
		return seal, err
	}
	kept, err := l.Register.KeepSeal(ctx, sealed, mark)
	if err != nil {
		return seal, err
	}
	if kept != string(sealed.Seal) {
		return seal, errSealed
	}
	return seal, l.Register.MarkLeftOut(ctx, entries)
}

func (l Lottery) publishSeal(ctx context.Context, sealed draw.Sealed, mark int64) error {
	seal, err := l.keepSeal(ctx, sealed, mark)
	if err != nil {
		return err
	}
	if err := l.publish(draw.EntriesFile, sealed.Entries); err != nil {
		return err
	}
	if err := l.publish(draw.SealFile, sealed.Seal); err != nil {
		return err
	}
	fmt.Fprintf(l.Out, "Entries sealed: %d\nPublish %s and %s from %s before %s, and announce the seal's SHA-256:\n  %s\n",
		seal.Entries, draw.SealFile, draw.EntriesFile, l.Dir, seal.Source.At.Format(time.RFC3339), draw.Hash(sealed.Seal))
	if seal.Source.DrandRound != 0 {
		fmt.Fprintf(l.Out, "The draw will use round %d of drand's quicknet.\n", seal.Source.DrandRound)
	}
	return nil
}
