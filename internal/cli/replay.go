package cli

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/loadtest/replay"
)

func replayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay LOG...",
		Short: "Show what the limits would have done to the requests in an access log",
		Long: `Run the limits over access logs, in the logs' own time: those of nginx, Apache,
Caddy, Traefik and AWS load balancers, plain or gzip, in any order. "-" is standard input,
which must be in order of time. Flat JSON with nginx's variable names works too, where
http_x_api_key stands for that header. Sorting can take as much disk as the logs.

A log has no bodies, so a field key falls back to the address, a cost stays at its
reserve, and no API key is required. Limits on messages, on requests in flight and on
a reply's headers are skipped. Every OPTIONS is taken for a preflight, and most logs
make a second's requests arrive together.

The suggested rates are for the limit's algorithm with its default burst, and are
generous for buckets.`,
		Example: "  weir replay access.log access.log.1.gz -c weir.yaml",
	}
	path := configFlag(cmd)
	asJSON := cmd.Flags().Bool("json", false, "print the report as JSON")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		if len(names) == 0 {
			return errors.New("name a log, as in: weir replay access.log")
		}
		file, err := config.Read(*path)
		if err != nil {
			return err
		}
		if err := file.ValidateLimits(); err != nil {
			return err
		}
		limits, err := file.ReadLimits()
		if err != nil {
			return err
		}
		var logs []replay.Log
		for _, name := range names {
			log := replay.Log{Name: "stdin", Content: cmd.InOrStdin()}
			if name != "-" {
				opened, err := os.Open(name)
				if err != nil {
					return err
				}
				defer opened.Close()
				log = replay.Log{Name: name, Content: opened}
			}
			logs = append(logs, log)
		}
		report, err := replay.Run(limits, file.MaxKeys, logs)
		if err != nil {
			return err
		}
		if *asJSON {
			err = writeJSON(cmd.OutOrStdout(), report)
		} else {
			report.Print(cmd.OutOrStdout())
		}
		if report.Requests == 0 {
			return errors.New("no request was read; " +
				"the log must be in the common, combined, JSON or AWS load balancer format")
		}
		return err
	}
	return cmd
}
