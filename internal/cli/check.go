package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/weir/weir"
	"github.com/weir/weir/httplimit"
	"github.com/weir/weir/internal/config"
)

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "check",
		Short:   "Check the configuration and the files it names, without serving",
		Example: "  weir check -c weir.yaml",
		Args:    cobra.NoArgs,
	}
	path := configFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var report strings.Builder
		if err := check(&report, *path); err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "%s is valid.\n%s", *path, report.String())
		return nil
	}
	return cmd
}

func check(out io.Writer, path string) error {
	file, err := config.Load(path)
	if err != nil {
		return err
	}
	e, err := readEdge(file)
	if err != nil {
		return err
	}
	if file.Redis != nil {
		if _, err := redisOptions(file); err != nil {
			return err
		}
	}
	if len(e.limits.Rules) > 0 {
		table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "\nLIMIT\tREQUESTS\tKEY\tALLOWS")
		for _, rule := range e.limits.Rules {
			fmt.Fprintf(table, "%s\t%s\t%v\t%s\n", rule.Name, describeMatch(rule.Match), rule.Key, describeRule(rule, ""))
		}
		_ = table.Flush()
	}
	if keys := e.identities.apiKeys; keys != nil {
		fmt.Fprintf(out, "\nAPI keys: %d, on the plans %s\n", keys.Len(), cmp.Or(strings.Join(slices.Sorted(slices.Values(keys.Plans())), ", "), "(default)"))
	}
	if err := checkRooms(out, file); err != nil {
		return err
	}
	return checkForms(out, file)
}

func describeMatch(m httplimit.Match) string {
	parts := []string{strings.ToUpper(strings.Join(m.Methods, ",")), strings.Join(m.Hosts, ","), strings.Join(m.Paths, ",")}
	for _, name := range slices.Sorted(maps.Keys(m.Headers)) {
		parts = append(parts, "with "+name)
	}
	if m.Preflight {
		parts = append(parts, "preflights")
	}
	return cmp.Or(strings.Join(strings.Fields(strings.Join(parts, " ")), " "), "all")
}

// describeRule covers one plan, or all of them if plan is "".
func describeRule(rule httplimit.Rule, plan string) string {
	var limits []string
	for _, name := range slices.Sorted(maps.Keys(rule.Plans)) {
		if plan == "" || strings.EqualFold(name, plan) {
			limits = append(limits, name+": "+describeLimit(rule.Plans[name]))
		}
	}
	parts := []string{strings.Join(limits, "; ")}
	if limits == nil {
		parts[0] = describeLimit(rule.Limit)
	}
	note := func(applies bool, text string) {
		if applies {
			parts = append(parts, text)
		}
	}
	note(rule.Per == httplimit.PerMessage, "of WebSocket messages")
	note(rule.Per == httplimit.PerByte, "of WebSocket bytes")
	note(rule.Count != nil, "counted by outcome")
	note(rule.Delay.Max > 0, fmt.Sprintf("delay up to %v", rule.Delay.Max))
	note(rule.Ban.For > 0, fmt.Sprintf("ban for %v after %v refusals", rule.Ban.For, rule.Ban.After))
	note(rule.Shadow, "shadow")
	return strings.Join(parts, ", ")
}

func describeLimit(limit weir.Limit) string {
	size := weir.Must(weir.New(limit)).Meter().Size
	switch {
	case limit.Count == 0:
		return "nothing"
	case limit.Algorithm == weir.InFlight:
		return fmt.Sprintf("%d in flight", size)
	case limit.Algorithm == weir.LeakyBucket:
		return fmt.Sprintf("%v %v, queue %d", limit.Rate(), limit.Algorithm, size-1)
	case size != limit.Count:
		return fmt.Sprintf("%v %v, burst %d", limit.Rate(), limit.Algorithm, size)
	case limit.Zone != nil:
		return fmt.Sprintf("%v %v in %v", limit.Rate(), limit.Algorithm, limit.Zone)
	default:
		return fmt.Sprintf("%v %v", limit.Rate(), limit.Algorithm)
	}
}
