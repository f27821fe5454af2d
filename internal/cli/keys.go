package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/accounts"
	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/admin/stats"
)

func keysCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "keys", Short: "Issue, list and revoke API keys, change accounts, and export their use"}
	cmd.AddCommand(issueKeyCommand(), listKeysCommand(), revokeKeyCommand(), accountCommand(), usageCommand())
	return cmd
}

// callingAdmin makes a command of a function that needs the admin API.
func callingAdmin(cmd *cobra.Command, run func(client admin.Client, args []string) error) *cobra.Command {
	connect := adminFlags(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		client, err := connect()
		if err != nil {
			return err
		}
		return run(client, args)
	}
	return cmd
}

func issueKeyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "issue ACCOUNT",
		Aliases: []string{"add", "create"},
		Short:   "Print a new key, which cannot be shown again",
		Example: "  weir keys issue acme --plan pro --label production --expires 90d",
		Args:    cobra.ExactArgs(1),
	}
	var order accounts.OrderBody
	cmd.Flags().StringVar(&order.Plan, "plan", "", "the `plan` of a new account (default: each limit's default)")
	cmd.Flags().StringVar(&order.Label, "label", "", "a `text` that tells the key from the account's others")
	expires := cmd.Flags().String("expires", "", "when the key ends, as a length of `time` or like 2030-01-31T00:00:00Z")
	return callingAdmin(cmd, func(client admin.Client, args []string) error {
		order.Account = args[0]
		if err := order.Expires.UnmarshalText([]byte(*expires)); err != nil {
			order.ExpiresIn = *expires
		}
		var issued accounts.Issued
		if err := client.Call(cmd.Context(), http.MethodPost, "/api/keys", order, &issued); err != nil {
			return err
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "Issued %s to %s. Copy the key now; it cannot be shown again.\n",
			issued.ID, issued.Account)
		_, err := fmt.Fprintln(cmd.OutOrStdout(), issued.Secret)
		return err
	})
}

func listKeysCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list [ACCOUNT]", Short: "List issued keys, newest first", Args: cobra.MaximumNArgs(1)}
	return callingAdmin(cmd, func(client admin.Client, args []string) error {
		out := bufio.NewWriter(cmd.OutOrStdout()) // the table writes each cell by itself
		table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "ID\tACCOUNT\tPLAN\tSTATE\tISSUED\tEXPIRES\tLABEL")
		query := url.Values{"account": args}
		for {
			var page accounts.KeyPage
			if err := client.Call(cmd.Context(), http.MethodGet, "/api/keys?"+query.Encode(), nil, &page); err != nil {
				return err
			}
			for _, key := range page.Keys {
				fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", key.ID, key.Account, cmp.Or(key.Plan, "-"), key.State,
					keyTime(key.Created), keyTime(key.Expires), key.Label)
			}
			if err := cmp.Or(table.Flush(), out.Flush()); err != nil || page.Next == 0 {
				return err
			}
			query.Set("after", strconv.FormatInt(page.Next, 10))
		}
	})
}

func keyTime(at time.Time) string {
	if at.IsZero() {
		return "-"
	}
	return at.Format(time.RFC3339)
}

func revokeKeyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "revoke ID", Short: "End a key, given its id or the key itself", Args: cobra.ExactArgs(1)}
	return callingAdmin(cmd, func(client admin.Client, args []string) error {
		id := args[0]
		if strings.HasPrefix(id, accounts.KeyPrefix) {
			id = accounts.ID(id)
		}
		var key accounts.Key
		if err := client.Call(cmd.Context(), http.MethodDelete, "/api/keys/"+url.PathEscape(id), nil, &key); err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "Revoked %s of %s.\n", key.ID, key.Account)
		warnOfSilentNodes(cmd, client)
		return nil
	})
}

func warnOfSilentNodes(cmd *cobra.Command, client admin.Client) {
	var fleet struct{ Nodes []stats.Node }
	withoutCharts := fmt.Sprint("/api/overview?after=", time.Now().UnixMilli())
	_ = client.Call(cmd.Context(), http.MethodGet, withoutCharts, nil, &fleet) // the key is revoked all the same
	for _, node := range fleet.Nodes {
		if node.Silent {
			fmt.Fprintf(cmd.ErrOrStderr(), "weir: %s is not reaching Redis. If it is running, "+
				"it may take this key until it does.\n", node.Name)
		}
	}
}

func accountCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "account ACCOUNT",
		Short: "Show an account, or change its plan or its own rates",
		Example: `  weir keys account acme --plan pro
  weir keys account acme --rate api=5000/1m --rate api-in-flight=50
  weir keys account acme --rate api=
  weir keys account acme --unlimited=false`,
		Args: cobra.ExactArgs(1),
	}
	plan := cmd.Flags().String("plan", "", "move it to this `plan`")
	rates := cmd.Flags().StringArray("rate", nil, "its own rate, as `LIMIT=RATE`; LIMIT= goes back to the plan's")
	unlimited := cmd.Flags().Bool("unlimited", false, "excuse it from every limit that counts by api-key")
	return callingAdmin(cmd, func(client admin.Client, args []string) (err error) {
		path := "/api/accounts/" + url.PathEscape(args[0])
		var account accounts.Account
		if err := client.Call(cmd.Context(), http.MethodGet, path, nil, &account); err != nil {
			return err
		}
		var edit accounts.Edit
		if cmd.Flags().Changed("plan") {
			edit.Plan = plan
		}
		if cmd.Flags().Changed("unlimited") {
			edit.Unlimited = unlimited
		}
		if len(*rates) > 0 {
			edit.Rates, err = withRates(account.Rates, *rates)
		}
		if err == nil && (edit.Plan != nil || edit.Unlimited != nil || edit.Rates != nil) {
			account = accounts.Account{}
			err = client.Call(cmd.Context(), http.MethodPatch, path, edit, &account)
		}
		if err == nil {
			fmt.Fprintf(cmd.OutOrStdout(), "%s has %s. Keys issued: %d.\n", account.Name, account.Terms(), account.Keys)
		}
		return err
	})
}

func withRates(rates map[string]string, changes []string) (map[string]string, error) {
	for _, change := range changes {
		limit, rate, found := strings.Cut(change, "=")
		if !found {
			return nil, errors.New("--rate: name the limit too, as in api=5000/1m")
		}
		rates[limit] = rate
		if rate == "" {
			delete(rates, limit)
		}
	}
	return rates, nil
}

func usageCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "usage [ACCOUNT]",
		Short:   "Print use by account and day",
		Example: "  weir keys usage --from 2027-01-01 --to 2027-01-31 > january.csv",
		Args:    cobra.MaximumNArgs(1),
	}
	from := cmd.Flags().String("from", "", "the first `day`, in UTC (default: the first of the last day's month)")
	to := cmd.Flags().String("to", "", "the last `day` (default: today)")
	format := cmd.Flags().String("format", "csv", "csv or json")
	return callingAdmin(cmd, func(client admin.Client, args []string) error {
		query := url.Values{"account": args, "from": {*from}, "to": {*to}, "format": {*format}}
		body, err := client.Open(cmd.Context(), http.MethodGet, "/api/usage?"+query.Encode(), nil)
		if err != nil {
			return err
		}
		defer body.Close()
		_, err = io.Copy(cmd.OutOrStdout(), body)
		return err
	})
}
