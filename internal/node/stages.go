package node

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/challenge"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/gateway"
	"github.com/weir/weir/internal/keyring"
	"github.com/weir/weir/internal/room"
	"github.com/weir/weir/internal/room/line"
	"github.com/weir/weir/internal/sleep"
	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/web/page"
	"github.com/weir/weir/internal/web/reply"
)

// A stageSet builds the pages, the challenge, the rooms and the forms afresh for each version of the
// configuration. It keeps what visitors must not lose by that: the lines, the spent proofs and the keys.
type stageSet struct {
	*node
	forms *runningForms
	lines *lineSet
	// ring and ledger are nil until something first needs them, so that a gateway with only limits writes no secret.
	ring   keyring.Keyring
	ledger *challenge.Ledger

	current atomic.Pointer[stageVersion]
}

// A stageVersion is what one configuration makes. Nobody meets it until it is installed.
type stageVersion struct {
	set        *stageSet
	file       *config.File
	stages     gateway.Stages
	site       *page.Site
	challenger *challenge.Challenger
	rooms      room.Rooms
	// rules are by room, and added are the lines that were opened for this version.
	rules map[string]line.Rules
	added map[string]*line.Line
}

// openStageSet opens what lasts as long as the process. The first version is still to be installed.
func (n *node) openStageSet() (*stageSet, error) {
	forms, err := n.startForms()
	if err != nil {
		return nil, err
	}
	set := &stageSet{node: n, forms: forms, lines: n.openLineSet()}
	set.current.Store(&stageVersion{})
	room.Mount(n.admin.API(), set.rooms)
	n.run(set.adjustPaces)
	return set, nil
}

func (set *stageSet) adjustPaces(ctx context.Context) {
	for sleep.For(ctx, time.Second) == nil {
		set.rooms().AdjustPace(time.Now())
	}
}

func (set *stageSet) rooms() room.Rooms { return set.current.Load().rooms }

func (set *stageSet) showProblem(r *stage.Request, out *stage.Outcome, problem reply.Problem) {
	set.current.Load().site.ShowProblem(r, out, problem)
}

// prepare does all that can fail, and changes nothing that is serving, here or on another node.
func (set *stageSet) prepare(file *config.File) (*stageVersion, error) {
	v := &stageVersion{set: set, file: file, rules: map[string]line.Rules{}, added: map[string]*line.Line{}}
	if err := v.build(file); err != nil {
		v.discard()
		return nil, err
	}
	return v, nil
}

// build makes the features in turn. Each may use those before it.
func (v *stageVersion) build(file *config.File) (err error) {
	if err := v.buildChallenge(file); err != nil {
		return err
	}
	if err := v.buildRooms(file); err != nil {
		return err
	}
	v.stages.MayAnswer = file.MayAnswer()
	v.stages.Opening, v.stages.Forms, err = v.set.forms.build(file, v.site, v.challenger, v.rooms)
	return err
}

// install puts the version's rules in force, and gives its stages to the chain.
func (v *stageVersion) install(chain *gateway.Chain) {
	lines := v.set.lines
	for name, added := range v.added {
		lines.start(name, added)
	}
	clear(v.added)
	for _, each := range v.rooms {
		each.Line.Configure(v.rules[each.Name])
	}
	previous := v.set.current.Swap(v)
	chain.SetStages(v.stages)
	for _, old := range previous.rooms {
		if v.rooms.Named(old.Name) == nil {
			lines.stop(old.Name)
		}
	}
}

// discard does nothing to a version that has been installed.
func (v *stageVersion) discard() {
	for _, added := range v.added {
		_ = added.Close() // nothing has been written to it
	}
}
