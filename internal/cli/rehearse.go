package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/loadtest/crowd"
	"github.com/weir/weir/internal/loadtest/rehearse"
	"github.com/weir/weir/internal/loadtest/report"
)

const (
	// UsualRehearsal is the span of arrivals in a rehearsal that gives none.
	UsualRehearsal = time.Minute
	tokenVariable  = "WEIR_ADMIN_TOKEN"
)

func rehearseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rehearse URL",
		Short: "Send a crowd of impatient people at your own site",
		Long: `Send a crowd that waits, refreshes, mistypes and gives up as people on phones do.

If URL is one of Weir's forms, people go through the room and the challenge and
register with made-up answers. Their codes and steps end in a sink, and their rows
are kept apart from real ones, audited and purged. That needs the admin API: run this beside the site's weir.yaml, or
give --admin and set ` + tokenVariable + `. Otherwise they make plain requests.`,
		Example: `  weir rehearse http://127.0.0.1:8080/apply --people 5000 --over 30s --html report.html
  weir rehearse https://staging.example/ --own-host staging.example --people 2000 --times 10 --min-served 99%`,
	}
	var o rehearse.Options
	flags := newScenarioFlags(cmd, &o.Plan, crowd.Usual(UsualRehearsal))
	settingFlag(flags, &o.Mode, "mode", "the `kind` of client: phones or light (default phones, up to 400,000 people)")
	settingFlag(flags, &o.Link, "link", "add this `time` to each round trip of a phone, such as 300ms")
	settingFlag(flags, &o.Carriers, "carriers", "the `number` of addresses that 70% share (default 200 for phones)")
	settingFlag(flags, &o.FollowUp, "follow-up",
		"wait this `time` for late codes and checks, after the crowd (default --over, at least 1m)")
	settingFlag(flags, &o.Clients, "clients",
		"the `way` that people appear distinct: header, source or one (default the first that can work)")
	settingFlag(flags, &o.Connections, "connections", "the `number` of requests under way at once (default 1024)")
	settingFlag(flags, &o.TimeLimit, "time-limit",
		"stop after this `time` (default when the most patient would have left)")
	switchFlag(flags, &o.Solve, "solve", "search for each challenge's solution here, as a phone does")
	settingFlag(flags, &o.Thresholds.MinServed, "min-served", "fail if less than this `share` is served")
	settingFlag(flags, &o.Thresholds.MaxWait, "max-wait", "fail if 1% take longer than this `time`")
	settingFlag(flags, &o.Thresholds.MaxErrors, "max-errors", "fail if more than this `share` of requests fail")
	settingFlag(flags, &o.Thresholds.MinFairness, "min-fairness", "fail if order fairness is below this `share`")
	files := outputFlags(cmd)
	cmd.Flags().StringVar(&o.OwnHost, "own-host", "", "declare that these `hosts`, which are not this machine, are yours")
	cmd.Flags().StringSliceVar(&o.Nodes, "node", nil, "the `host:port` of another node of the site, to share the requests")
	cmd.Flags().StringVar(&o.Admin.URL, "admin", "", "the `URL` of the site's admin API (default from the configuration)")
	path := configFlag(cmd)
	cmd.Flags().BoolVar(&o.Keep, "keep", false, "leave the rehearsed rows in the database")
	purge := cmd.Flags().Bool("purge", false, "delete the form's rehearsed rows, and send nobody")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			return errors.New("name one URL, as in: weir rehearse http://127.0.0.1:8080/apply --people 1000 --over 1m")
		}
		o.URL = args[0]
		o.Admin.Token = os.Getenv(tokenVariable)
		if err := readScenario(flags, &o.Scenario, rehearse.Usual, UsualRehearsal); err != nil {
			return err
		}
		if err := learnSite(&o, *path, cmd.Flags().Changed("config")); err != nil {
			return err
		}
		if *purge {
			return purgeRehearsal(cmd, o)
		}
		return runRehearsal(cmd, o, files)
	}
	return cmd
}

// learnSite fills in what the site's configuration knows. A file that merely lies
// in this folder is believed only about the port that it listens on.
func learnSite(o *rehearse.Options, path string, named bool) error {
	address, err := rehearse.ParseURL(o.URL)
	if err != nil {
		return err
	}
	local := rehearse.IsLoopback(address.Hostname())
	if _, missing := os.Stat(path); !named && (missing != nil || !local) {
		return nil
	}
	file, err := config.Load(path)
	if err != nil {
		return err
	}
	if _, port, _ := net.SplitHostPort(string(file.Listen)); !named && port != address.Port() {
		return nil
	}
	holdsLoopback := func(p netip.Prefix) bool { return p.Contains(netip.MustParseAddr("127.0.0.1")) }
	if o.Clients == "" && local && slices.ContainsFunc(file.TrustedProxies, holdsLoopback) {
		o.Clients = rehearse.ByHeader
		o.ClientHeader = cmp.Or(file.ClientHeader, o.ClientHeader)
	}
	if file.FormAt(address.Path) == nil {
		return learnRoomAdmin(o, file)
	}
	if o.Admin.URL == "" && file.Admin.Listen == "" {
		o.NoAdmin = fmt.Sprintf("Nobody sent the form: that needs the admin API. "+
			"Add admin: {listen: 127.0.0.1:9090} to %s.", path)
		return nil
	}
	client, err := completeClient(admin.Client(o.Admin), file)
	o.Admin = rehearse.Admin(client)
	return err
}

// learnRoomAdmin lets a rehearsal that sends no form give its places back.
func learnRoomAdmin(o *rehearse.Options, file *config.File) error {
	if len(file.Rooms) == 0 || (o.Admin.URL == "" && file.Admin.Listen == "") {
		return nil
	}
	client, err := completeClient(admin.Client(o.Admin), file)
	o.RoomAdmin = rehearse.Admin(client)
	return err
}

func purgeRehearsal(cmd *cobra.Command, o rehearse.Options) error {
	if o.Admin.URL == "" {
		return errors.New("--purge needs a form's URL and its admin API; name the configuration with -c, or give --admin")
	}
	count, err := o.Admin.Purge(cmd.Context(), o.URL)
	if err == nil {
		fmt.Fprintf(cmd.OutOrStdout(), "Rehearsed rows purged: %s\n", report.Count(count))
	}
	return err
}

func runRehearsal(cmd *cobra.Command, o rehearse.Options, files outputs) error {
	if err := files.check(); err != nil {
		return err
	}
	// Otherwise the heap of a generator that is behind doubles between collections.
	const baseBytes, bytesPerPerson = 200 << 20, 400
	const phonesBytes = 2 << 30
	memory := baseBytes + bytesPerPerson*int64(o.Size())
	if o.ChosenMode() == rehearse.AsPhones {
		memory = phonesBytes + 4*memory
	}
	debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), memory))
	ctx, stop := untilInterrupted(cmd)
	defer stop()
	show, finish := newProgress()
	o.Progress = func(p crowd.Progress) {
		show(float64(p.Served+p.GaveUp)/float64(p.People), fmt.Sprintf("%s  came %s  served %s  left %s  errors %s",
			time.Duration(p.Seconds)*time.Second, report.Count(p.Arrived), report.Count(p.Served),
			report.Count(p.GaveUp), report.Count(p.Errors)))
	}
	result, err := rehearse.Run(ctx, o)
	finish()
	if err != nil {
		return err
	}
	if err := writeReport(cmd, files, result); err != nil || len(result.Failures) == 0 {
		return err
	}
	return errors.New(strings.Join(result.Failures, " "))
}
