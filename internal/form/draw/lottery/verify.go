package lottery

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/weir/weir/internal/form/draw"
)

// Verified is what a folder of published files has proved.
type Verified struct {
	Seal    draw.Seal
	Summary draw.Summary
	// Places is nil if the folder has no record of changes.
	Places *draw.Tally
}

// Verify checks a draw from the published files in dir alone.
func Verify(dir string) (v Verified, err error) {
	sealed, err := readSealed(dir)
	var drawn draw.Drawn
	if err == nil {
		drawn.Draw, err = os.ReadFile(filepath.Join(dir, draw.DrawFile))
	}
	if err == nil {
		drawn.Results, err = os.ReadFile(filepath.Join(dir, draw.ResultsFile))
	}
	if err != nil {
		return v, fmt.Errorf("%w; the folder needs %s, %s, %s and %s",
			err, draw.SealFile, draw.EntriesFile, draw.DrawFile, draw.ResultsFile)
	}
	v.Summary, err = draw.Verify(sealed, drawn, time.Now())
	if err != nil {
		return v, err
	}
	v.Seal, err = draw.ReadSeal(sealed.Seal)
	if err != nil {
		return v, err
	}
	v.Places, err = verifyChanges(dir, v.Seal, drawn)
	return v, err
}

func verifyChanges(dir string, seal draw.Seal, drawn draw.Drawn) (*draw.Tally, error) {
	changes, err := os.ReadFile(filepath.Join(dir, draw.ChangesFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	places, err := seal.ReadPlaces(drawn.Results)
	if err != nil {
		return nil, err
	}
	tally, err := draw.VerifyChanges(places, changes)
	return &tally, err
}
