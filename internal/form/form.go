package form

import (
	"errors"
	"log/slog"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/challenge"
	"github.com/weir/weir/internal/clientaddr"
	"github.com/weir/weir/internal/form/entry"
	"github.com/weir/weir/internal/form/registry"
	"github.com/weir/weir/internal/form/schedule"
	"github.com/weir/weir/internal/form/view"
	"github.com/weir/weir/internal/jobs/sms"
	"github.com/weir/weir/internal/keyring"
	"github.com/weir/weir/internal/room"
	"github.com/weir/weir/internal/web/language"
	"github.com/weir/weir/internal/web/page"
)

// A Definition is a form as its operator described it.
type Definition struct {
	registry.Form
	Path         string
	Title, Intro language.Text
	Challenge    bool
	PerAddress   AddressRate
	// PerID is counted for each sender apart, so that whoever spends it on
	// someone else's ID locks out only themselves.
	PerID    weir.Rate
	Schedule schedule.Schedule
	Verify   *Verification // nil for no one-time code
}

// Services are what every form on a node shares.
type Services struct {
	Site       *page.Site
	Challenger *challenge.Challenger
	Clients    *clientaddr.Finder
	Limits     weir.Store
	Rooms      room.Rooms
	Codes      *sms.Codes // for the forms that verify
	Log        *slog.Logger
	// Rehearsals is nil if no form has work for workers.
	Rehearsals RehearsalWork
	// Steps counts each form's steps, by its name.
	Steps map[string]int
	// Marks signs the marks of rehearsals.
	Marks *keyring.Signer
	// Access signs what lets a person at their own answers.
	Access *keyring.Signer
	// Count returns the function that counts one Result of a form's submissions.
	Count func(form string, result Result) func()
}

// A Form answers the requests of one Definition.
type Form struct {
	Definition
	services Services
	register *registry.Register
	limits   limits
	maxBody  int64
	inFlight singleflight.Group
	count    map[Result]func()

	// standIn answers whole rehearsals, and has none of its own.
	standIn   *Form
	isStandIn bool

	pages        *view.Pages
	blankPages   map[*language.Language]*page.StaticPage
	lists        map[string]func() *page.Static // by route
	noticePages  sync.Map                       // a *page.Static for each noticeKey
	warnOfNoLink sync.Once
}

// New builds a form's pages and limits.
func New(definition Definition, register *registry.Register, services Services) (*Form, error) {
	f := &Form{
		Definition: definition, services: services, register: register,
		maxBody: entry.MaxBodyBytes(definition.Fields),
		count:   map[Result]func(){},
		pages:   definition.pagesFor(services.Site, ""),
	}
	f.prepareLists()
	for _, result := range results {
		f.count[result] = services.Count(f.Name, result)
	}
	if err := errors.Join(f.renderBlankPages(), f.buildLimits(""), f.buildStandIn()); err != nil {
		return nil, err
	}
	return f, nil
}

func (f *Form) logOutage(err error) {
	f.services.Log.Error("the form's storage failed", "form", f.Name, "cause", err.Error())
}
