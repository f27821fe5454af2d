package cli

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/clientaddr"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/node"
)

type serveFlags struct {
	path                              *string
	useFile, protect                  bool
	listen, admin, redis              string
	upstreams, limits, trustedProxies []string
}

func serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the gateway",
		Long: `Run the gateway from weir.yaml or, with --upstream and no -c, from flags alone.
Flags override the file, and --limit adds to its limits.

SIGHUP reloads the file, and says what needs a restart. SIGTERM lets requests finish.`,
		Example: `  weir serve --listen :8080 --upstream http://127.0.0.1:3000 --limit 100/15m --protect
  weir serve -c weir.yaml`,
		Args: cobra.NoArgs,
	}
	f := serveFlags{path: configFlag(cmd)}
	cmd.Flags().StringVar(&f.listen, "listen", "", "the public `address` (default 127.0.0.1:8080)")
	cmd.Flags().StringSliceVar(&f.upstreams, "upstream", nil, "the site's `URL`; repeat for several")
	cmd.Flags().StringArrayVar(&f.limits, "limit", nil,
		"a `rate` for each client address, such as 100/15m; repeat for several")
	cmd.Flags().StringSliceVar(&f.trustedProxies, "trusted-proxies", nil,
		"`addresses` or ranges whose X-Forwarded-For is believed")
	cmd.Flags().StringVar(&f.admin, "admin", "", "the private `address` for metrics and health checks")
	cmd.Flags().StringVar(&f.redis, "redis", "", "share limits through this `URL`; set WEIR_SECRET alike on every node")
	cmd.Flags().BoolVar(&f.protect, "protect", false, "learn what the upstream can bear, and hold it there")
	watch := cmd.Flags().Bool("watch", false, "reload when the file, or one that it names, changes")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		f.useFile = cmd.Flags().Changed("config") || len(f.upstreams) == 0
		options := node.Options{Load: f.load, Logs: cmd.ErrOrStderr(), Version: version()}
		if *watch {
			if !f.useFile {
				return errors.New("--watch needs a file to watch; name it with -c")
			}
			options.Watch = *f.path
		}
		return node.Serve(options)
	}
	return cmd
}

func (f *serveFlags) load() (file *config.File, err error) {
	file = config.Defaults()
	if f.useFile {
		if file, err = config.Read(*f.path); err != nil {
			return nil, err
		}
	}
	set := func(flag, text string, into encoding.TextUnmarshaler) {
		if text != "" && err == nil {
			if err = into.UnmarshalText([]byte(text)); err != nil {
				err = fmt.Errorf("--%s: %w", flag, err)
			}
		}
	}
	set("listen", f.listen, &file.Listen)
	set("admin", f.admin, &file.Admin.Listen)
	if len(f.upstreams) > 0 {
		file.Upstream = make([]config.Upstream, len(f.upstreams))
	}
	for i, text := range f.upstreams {
		set("upstream", cmp.Or(text, " "), &file.Upstream[i])
	}
	for _, text := range f.limits {
		var limit config.Limit
		set("limit", cmp.Or(text, " "), &limit.Rate)
		file.Limits = append(file.Limits, limit)
	}
	if err != nil {
		return nil, err
	}
	if f.trustedProxies != nil {
		file.TrustedProxies = nil
	}
	for _, text := range f.trustedProxies {
		prefix, err := clientaddr.ParsePrefix(text)
		if err != nil {
			return nil, fmt.Errorf("--trusted-proxies: %w", err)
		}
		file.TrustedProxies = append(file.TrustedProxies, prefix)
	}
	if f.protect && !file.Protect.IsOn() {
		file.Protect = &config.Protect{}
	}
	if f.redis != "" {
		file.Redis = cmp.Or(file.Redis, &config.Redis{})
		file.Redis.URL = f.redis
		if secret := os.Getenv("WEIR_SECRET"); len(file.Secret) == 0 && secret != "" {
			file.Secret = []string{secret}
		}
	}
	return file, file.Validate()
}
