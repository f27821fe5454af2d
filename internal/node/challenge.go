package node

import (
	"errors"

	"github.com/weir/weir/internal/challenge"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/stage"
)

// buildChallenge also serves the pages' files.
func (v *stageVersion) buildChallenge(file *config.File) (err error) {
	v.site, err = file.ReadSite()
	if err != nil {
		return err
	}
	if file.ForwardAuth != "" {
		v.site.InlineFiles()
		return nil // a 200 for a file would admit that request, past every limit
	}
	set := v.set
	// Once there has been a challenge it stays, for the pages that are still open.
	if set.ledger == nil && !file.NeedsChallenge() {
		v.stages.Challenge = v.site
		return nil
	}
	if err := set.openLedger(file); err != nil {
		return err
	}
	options := file.Challenge.Options()
	options.Keys = set.ring.Keys("challenge")
	options.Ledger = set.ledger
	options.Site = v.site
	v.challenger = challenge.New(options)
	v.stages.Challenge = stage.NewSequence(v.site, v.challenger.Guard(file.Challenged()))
	return nil
}

// openLedger also reads the keys, the first time that it is called.
func (set *stageSet) openLedger(file *config.File) (err error) {
	if set.ledger != nil {
		return nil
	}
	// A generated secret would sign tickets that no other node, nor this one after a restart, accepts.
	if len(set.config.Secret) == 0 && len(file.Secret) > 0 {
		return errors.New("the first room or challenge needs the new secret, and that needs a restart")
	}
	set.ring, err = set.keyring()
	if err != nil {
		return err
	}
	set.ledger = challenge.NewLedger(set.redis, set.redisPrefix)
	return nil
}
