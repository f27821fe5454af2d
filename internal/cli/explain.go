package cli

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/challenge"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/gateway"
	"github.com/weir/weir/internal/rules"
	"github.com/weir/weir/internal/stage"
)

func explainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain METHOD URL",
		Short: "Show which rules apply to a request",
		Example: `  weir explain POST /login
  weir explain GET https://api.example.org/v1/items -H 'X-API-Key: abc' --from 203.0.113.9`,
	}
	path := configFlag(cmd)
	headers := cmd.Flags().StringArrayP("header", "H", nil, "a request `header`, as 'Name: value'")
	from := cmd.Flags().String("from", "192.0.2.1", "the `address` that the request comes from")
	body := cmd.Flags().StringP("data", "d", "", "the request's `body`, JSON or urlencoded")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) != 2 {
			return errors.New("give a method and a URL or path, as in: weir explain POST /login")
		}
		r, err := describedRequest(args[0], args[1], *from, *body, *headers)
		if err != nil {
			return err
		}
		file, err := config.Load(*path)
		if err != nil {
			return err
		}
		return explain(cmd.OutOrStdout(), file, r, shownTarget(args[1], r))
	}
	return cmd
}

// shownTarget is the request's path and query, after its host if the target or a header gave one.
func shownTarget(target string, r *http.Request) string {
	if strings.HasPrefix(target, "/") && r.Header.Get("Host") == "" {
		return r.URL.RequestURI()
	}
	return r.Host + r.URL.RequestURI()
}

func describedRequest(method, target, from, body string, headers []string) (*http.Request, error) {
	if strings.HasPrefix(target, "/") {
		target = "localhost" + target
	}
	if scheme, _, found := strings.Cut(target, "://"); !found || strings.Contains(scheme, "/") {
		target = "http://" + target
	}
	r, err := http.NewRequest(strings.ToUpper(method), target, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	addr, err := netip.ParseAddr(from)
	if err != nil {
		return nil, fmt.Errorf("--from: %q is not an IP address", from)
	}
	r.RemoteAddr = netip.AddrPortFrom(addr, 0).String()
	for _, header := range headers {
		name, value, found := strings.Cut(header, ":")
		if !found {
			return nil, errors.New("--header: write it as 'Name: value'")
		}
		r.Header.Add(strings.TrimSpace(name), strings.TrimSpace(value))
	}
	if host := r.Header.Get("Host"); host != "" {
		r.Host = host
	}
	if body != "" && r.Header.Get("Content-Type") == "" {
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	if strings.HasPrefix(r.URL.Scheme, "ws") {
		r.Header.Set("Upgrade", "websocket")
	}
	return r, nil
}

func explain(out io.Writer, file *config.File, r *http.Request, target string) error {
	limits, err := file.ReadLimits()
	if err != nil {
		return err
	}
	if err := readIssuedKeys(file, limits, r); err != nil {
		return err
	}
	engine, err := rules.New(limits)
	if err != nil {
		return err
	}
	e := engine.Explain(r)
	if gateway.IsOwnPath(r.URL.Path) {
		e = rules.Explanation{Client: e.Client, Denied: e.Denied, Exempt: e.Exempt}
		if named := engine.Under(gateway.OwnPrefix); named != nil {
			e = named.Explain(r)
		}
	}
	fmt.Fprintf(out, "%s %s from %s\n\n", r.Method, target, e.Client)
	for _, sentence := range config.DescribeClient(e) {
		fmt.Fprintf(out, "%s\n\n", sentence)
	}
	switch {
	case e.Denied:
		fmt.Fprintln(out, "The address is on the deny list, and gets 403.")
		return nil
	case e.Exempt:
		fmt.Fprintln(out, "It is exempt from every limit.")
	case len(e.Rules) == 0:
		fmt.Fprintln(out, "No limit applies.")
	case e.Preflight:
		fmt.Fprintln(out, "It is a CORS preflight, and spends only these:")
	}
	for _, applied := range e.Rules {
		key := applied.Rule.Key.String()
		if applied.ByAddress && key != "ip" {
			key = "ip, as there is no valid " + key
		}
		fmt.Fprintf(out, "%s\n  allows  %s\n", applied.Rule.Name, config.DescribeApplied(applied))
		if note := describeFirstPeriod(applied.Check.Limiter.Meter()); note != "" {
			fmt.Fprintf(out, "          %s\n", note)
		}
		fmt.Fprintf(out, "  key     %s\n", key)
		if cost := config.DescribeCost(applied); cost != "" {
			fmt.Fprintf(out, "  cost    %s\n", cost)
		}
	}
	if e.Problem != "" {
		fmt.Fprintln(out, "\nIt would be rejected:", e.Problem)
	}
	explainCredentials(out, file, r)
	explainFeatures(out, file, r)
	if !e.Exempt {
		explainOwnBound(out, file, r)
	}
	if e.Unauthorized {
		return nil
	}
	return explainRoute(out, file, r)
}

// explainFeatures says what the rooms, the challenge and the forms would do with a request.
func explainFeatures(out io.Writer, file *config.File, r *http.Request) {
	for _, settings := range file.Rooms {
		if file.Queued(&settings)(stage.View(r)) {
			fmt.Fprintf(out, "\nIt needs a pass for the room %s: %s.\n", settings.Name, describeRoom(settings))
			break
		}
	}
	if challenge.Submits(r.Method) && file.Challenged()(stage.View(r)) {
		fmt.Fprintln(out, "\nIt needs a solved challenge.")
	}
	if settings := file.FormAt(r.URL.Path); settings != nil {
		fmt.Fprintf(out, "The form %s answers it: %s.\n", settings.Name, describeForm(settings))
	}
}

// describeFirstPeriod warns that a token bucket admits more than its rate seems to say.
func describeFirstPeriod(meter *weir.Meter) string {
	limit := meter.Limit
	most := meter.Size + limit.Count - 1
	if limit.Algorithm != weir.TokenBucket || limit.Count == 0 || most == limit.Count {
		return ""
	}
	return fmt.Sprintf("up to %d in the first period: %d at once, and the rest as the bucket refills", most, meter.Size)
}

func explainOwnBound(out io.Writer, file *config.File, r *http.Request) {
	answers := file.MayAnswer()
	switch {
	case gateway.IsOwnPath(r.URL.Path):
		fmt.Fprintln(out, "\nThe path is Weir's own, so only a limit that names it applies.")
	case answers != nil && answers(stage.View(r)):
		fmt.Fprintln(out, "\nLimits are charged only when it goes on to the upstream or a form.")
	default:
		return
	}
	ticket, address := gateway.TicketBound, gateway.AddressBound
	fmt.Fprintf(out, "Weir's own replies are bounded at %v, burst %d, for a ticket,\n", ticket.Rate(), ticket.Burst)
	fmt.Fprintf(out, "and otherwise at %v, burst %d, for an address.\n", address.Rate(), address.Burst)
}
