package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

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
	reloadable, err := file.ReadReloadable()
	if err != nil {
		return err
	}
	if file.Redis != nil {
		if _, err := file.RedisOptions(); err != nil {
			return err
		}
	}
	if len(reloadable.Limits.Rules) > 0 {
		table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "\nLIMIT\tREQUESTS\tKEY\tALLOWS")
		for _, rule := range reloadable.Limits.Rules {
			requests := config.DescribeMatch(rule.Match)
			fmt.Fprintf(table, "%s\t%s\t%v\t%s\n", rule.Name, requests, rule.Key, config.DescribeRule(rule, ""))
		}
		_ = table.Flush()
	}
	listRoutes(out, file)
	keys, err := file.ReadAPIKeys()
	if err != nil {
		return err
	}
	if keys != nil {
		plans := strings.Join(slices.Sorted(slices.Values(keys.Plans())), ", ")
		fmt.Fprintf(out, "\nAPI keys: %d, on the plans %s\n", keys.Len(), cmp.Or(plans, "(default)"))
	}
	if err := checkRooms(out, file); err != nil {
		return err
	}
	return checkForms(out, file)
}
