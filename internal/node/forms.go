package node

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/weir/weir/internal/challenge"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/form"
	"github.com/weir/weir/internal/form/registry"
	"github.com/weir/weir/internal/keyring"
	"github.com/weir/weir/internal/room"
	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/web/page"
)

// runningForms is what of a node's forms outlasts a reload.
type runningForms struct {
	definitions []form.Definition
	registers   []*registry.Register
	services    form.Services
	// route adds the admin calls, for the first forms that are built.
	route func([]*form.Form)
}

// startForms opens the forms' storage, and starts the work on it.
func (n *node) startForms() (*runningForms, error) {
	if len(n.config.Forms) == 0 {
		return &runningForms{}, nil
	}
	definitions, registers, err := n.openRegisters()
	if err != nil {
		return nil, err
	}
	services, err := n.formServices()
	if err != nil {
		return nil, err
	}
	for i, definition := range definitions {
		if definition.Verify != nil {
			definition.Verify.Certified = n.certifiedHosts()
			if definition.Verify.Origin == "" && len(n.config.TrustedProxies) > 0 {
				n.log.Warn("behind a proxy, a late code has a link only if verify.origin is set", "form", definition.Name)
			}
		}
		n.run(func(ctx context.Context) {
			registers[i].WatchClashes(ctx, func(err error) {
				n.log.Error("comparing unique values failed", "form", definition.Name, "cause", err.Error())
			})
		})
		n.log.Info("serving a form", "form", definition.Name, "path", definition.Path)
	}
	n.keepRegisters(registers)
	if n.jobs != nil && n.config.RunsWorkers() {
		n.run(n.jobs.Run)
	}
	route := func(forms []*form.Form) { form.Route(n.admin.API(), forms) }
	return &runningForms{definitions: definitions, registers: registers, services: services, route: route}, nil
}

// build returns the stage that keeps the forms' opening times, and the one that serves them,
// with the limits and the times in file. Both are nil without forms.
func (r *runningForms) build(
	file *config.File, site *page.Site, challenger *challenge.Challenger, rooms room.Rooms,
) (opening, serving stage.Stage, err error) {
	if len(r.definitions) == 0 {
		return nil, nil, nil
	}
	services := r.services
	services.Site = site
	services.Challenger = challenger
	services.Rooms = rooms
	forms := make([]*form.Form, len(r.definitions))
	for i, running := range r.definitions {
		definition, err := file.FormNamed(running.Name).Reload(running)
		if err != nil {
			return nil, nil, err
		}
		forms[i], err = form.New(definition, r.registers[i], services)
		if err != nil {
			return nil, nil, err
		}
	}
	if r.route != nil {
		r.route(forms)
		r.route = nil
	}
	return form.Opening(forms), form.Endpoints(forms), nil
}

// openRegisters opens the database, each form's rows, and the job queue.
func (n *node) openRegisters() (definitions []form.Definition, registers []*registry.Register, err error) {
	definitions = make([]form.Definition, len(n.config.Forms))
	for i := range definitions {
		if definitions[i], err = n.config.Forms[i].ReadDefinition(n.config.Pages); err != nil {
			return nil, nil, err
		}
	}
	if n.db, err = openDatabase(n.background, n.config); err != nil {
		return nil, nil, err
	}
	n.onClose(n.db.Close)
	store := registry.New(n.db, registry.Options{})
	registers = make([]*registry.Register, len(definitions))
	for i, definition := range definitions {
		if registers[i], err = store.Open(n.background, definition.Form); err != nil {
			return nil, nil, err
		}
	}
	return definitions, registers, n.openJobs(registers)
}

func (n *node) formServices() (form.Services, error) {
	ring, err := n.keyring()
	if err != nil {
		return form.Services{}, err
	}
	submissions := promauto.With(n.metrics).NewCounterVec(prometheus.CounterOpts{
		Name: "weir_form_submissions_total",
		Help: "Submissions: registered, resent, rival, rehearsed, invalid, unsolved, not_open, unverified, unconfirmed, " +
			"confirmed, code_sent, code_refused, limited, unavailable, failed, opened, corrected, withdrawn or answered.",
	}, []string{"form", "result"})
	services := form.Services{
		Marks:   keyring.NewSigner(ring.Keys("rehearsal marks")),
		Access:  keyring.NewSigner(ring.Keys("access to answers")),
		Clients: &n.clients, Limits: n.store, Log: n.log,
		Count: func(name string, result form.Result) func() {
			return submissions.WithLabelValues(name, string(result)).Inc
		},
	}
	services.Steps = map[string]int{}
	for _, settings := range n.config.Forms {
		services.Steps[settings.Name] = len(settings.Steps)
	}
	if n.jobs != nil {
		services.Rehearsals = n.jobs
	}
	if n.jobs != nil && n.jobs.SMS != nil {
		services.Codes = n.jobs.SMS.Codes
	}
	return services, nil
}

// certifiedHosts reports whether the listener's certificate names a host. It is nil without one.
func (n *node) certifiedHosts() func(host string) bool {
	if n.config.TLS == nil {
		return nil
	}
	certificates, _ := n.config.ReadCertificates() // Serve has already reported a fault in them
	return certificates.Covers
}

// OpenRegister opens one form's rows in the existing database, for a command that serves nothing.
func OpenRegister(ctx context.Context, file *config.File, stored registry.Form) (*registry.Register, func(), error) {
	db, err := OpenExistingDatabase(ctx, file)
	if err != nil {
		return nil, nil, err
	}
	closeDatabase := func() { _ = db.Close() } // every write has been committed, or has failed
	register, err := registry.New(db, registry.Options{}).Open(ctx, stored)
	if err != nil {
		closeDatabase()
		return nil, nil, err
	}
	return register, closeDatabase, nil
}
