package node

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/admin/dashboard"
	"github.com/weir/weir/internal/admin/overrides"
	"github.com/weir/weir/internal/admin/staff"
	"github.com/weir/weir/internal/admin/stats"
	"github.com/weir/weir/internal/admin/store"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/keyring"
	"github.com/weir/weir/internal/rules"
	"github.com/weir/weir/redisstore"
)

// redisCopy is the folder in which a fleet's node keeps what it could put back into an empty Redis.
const redisCopy = "redis-copy"

// openOverrides lets an operator's changes reach this node's limits.
func (s *server) openOverrides() {
	s.adminStore = store.InFiles(string(s.config.DataDir))
	if s.redis != nil {
		s.adminStore = store.Mirrored(store.MirrorOptions{
			Client: s.redis, Prefix: s.redisPrefix, Ring: s.config.Secret, Dir: s.config.DataPath(redisCopy), Log: s.log,
		})
	}
	s.limits = overrides.New(s.adminStore, s.chain.SetLimits)
	// A node without a dashboard of its own still reports to the others'.
	if s.config.Admin.Listen != "" || s.redis != nil {
		s.heaviest = stats.NewClients(time.Now())
	}
}

// followOverrides reads the changes before the first request. Redis may be away for now, but a file must be sound.
func (s *server) followOverrides() error {
	if err := s.limits.Refresh(s.background); err != nil && s.redis == nil {
		return err
	}
	s.run(s.limits.Follow)
	return nil
}

func (s *server) observer(rule string) func(rules.Event) {
	count := s.counts.RuleObserver(rule)
	if s.heaviest == nil {
		return count
	}
	watch := s.heaviest.Observer(rule)
	return func(event rules.Event) {
		count(event)
		watch(event)
	}
}

// addressObserver lets the heaviest clients include those that no rule counts by themselves.
func (s *server) addressObserver() func(address string, refused bool) {
	if s.heaviest == nil {
		return nil
	}
	return s.heaviest.KeyObserver(overrides.OwnRule)
}

func (s *server) startMonitor() {
	if s.heaviest == nil {
		return
	}
	host, _ := os.Hostname()
	_, port, _ := net.SplitHostPort(s.public.Addr().String())
	s.monitor = &stats.Monitor{
		Name: net.JoinHostPort(host, port), Version: s.options.Version, Metrics: s.metrics, Clients: s.heaviest,
	}
	if shared, isShared := s.store.(*redisstore.Store); isShared {
		s.monitor.Shared = store.InRedis(s.redis, s.redisPrefix, s.config.Secret) // a lost report is soon replaced
		// A failed ping opens the breaker, which sets weir_redis_up and closes again by itself.
		s.monitor.OnCutOff = func(ctx context.Context) { _ = shared.Ping(ctx) }
	}
	s.run(s.monitor.Run)
}

func (s *server) listenForAdmin() (err error) {
	token, err := s.adminToken()
	if err != nil {
		return err
	}
	s.admin.RequireForReady("shutting down", func(context.Context) error {
		if s.stopping.Load() {
			return http.ErrServerClosed
		}
		return nil
	})
	ring := keyring.Keyring(s.config.Secret)
	if len(ring) == 0 {
		ring = keyring.Keyring{rand.Text()}
	}
	api := &dashboard.Dashboard{
		Monitor: s.monitor, Limits: s.limits, Sealer: ring.Sealer("client handles"), Features: s.features,
		Describe: func(rule rules.Rule) string {
			return config.DescribeMatch(rule.Match) + ": " + config.DescribeRule(rule, "")
		},
	}
	api.Route(s.admin.API())
	if s.options.Demo != nil {
		s.options.Demo.Route(s.admin.API(), "http://"+s.public.Addr().String(), s.run)
	}
	roster := staff.New(s.adminStore)
	roster.Route(s.admin.API())
	s.run(roster.Run)
	sessions := staff.NewSessions(roster, token)
	sessions.Route(s.admin.API())
	s.run(sessions.Run)
	audit := &admin.Audit{Store: s.adminStore, Node: s.monitor.Name, Log: s.log, IsName: s.isConfiguredName}
	s.run(audit.Run)
	access := admin.Access{Token: token, Identify: sessions.Identify}
	handler := s.admin.Handler(s.metrics, access, audit, dashboard.Pages())
	s.private, err = s.listenPrivately(s.config.Admin.Listen, handler)
	return err
}

// isConfiguredName reports whether a rule, a room or a form has this name.
func (s *server) isConfiguredName(name string) bool {
	features := s.features()
	isNamed := func(form dashboard.Form) bool { return form.Name == name }
	_, err := s.limits.Rule(name)
	return err == nil || slices.Contains(features.Rooms, name) || slices.ContainsFunc(features.Forms, isNamed)
}

// AdminTokenPath is where a node keeps the token that it generates when admin.token is not set.
func AdminTokenPath(file *config.File) string { return file.DataPath("admin-token") }

func (s *server) adminToken() (string, error) {
	if s.config.Admin.Token != "" {
		return s.config.Admin.Token, nil
	}
	generated, err := keyring.LoadOrCreate(AdminTokenPath(s.config))
	if err != nil {
		return "", fmt.Errorf("the admin token cannot be kept: %w; set admin.token, or a data_dir that can be written", err)
	}
	s.log.Info("the dashboard's token is in a file", "file", AdminTokenPath(s.config))
	return generated[0], nil
}

func (s *server) features() dashboard.Features {
	features := dashboard.Features{
		Upstream: s.config.HasUpstream(), Demo: s.options.Demo != nil,
		Rooms: []string{}, Forms: []dashboard.Form{},
	}
	for _, room := range s.stages.rooms() {
		features.Rooms = append(features.Rooms, room.Name)
	}
	for _, form := range s.config.Forms {
		shown := dashboard.Form{Name: form.Name, Unique: form.Unique, Draw: form.ByDraw()}
		features.Forms = append(features.Forms, shown)
	}
	return features
}
