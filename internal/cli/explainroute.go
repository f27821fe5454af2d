package cli

import (
	"fmt"
	"io"
	"net/http"
	"text/tabwriter"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/gateway"
	"github.com/weir/weir/internal/stage"
)

// explainRoute says where a request goes if nothing stops it.
func explainRoute(out io.Writer, file *config.File, r *http.Request) error {
	if !file.HasUpstream() || gateway.IsOwnPath(r.URL.Path) || file.FormAt(r.URL.Path) != nil {
		return nil
	}
	settings := file.AllRoutes()
	list := make([]gateway.Route, len(settings))
	for i, route := range settings {
		list[i].Match = route.Match.HTTP()
	}
	routes, err := gateway.NewRoutes(list)
	if err != nil {
		return err
	}
	index, refusal := routes.Find(stage.View(r))
	switch {
	case refusal == gateway.LeavesRoute:
		fmt.Fprintln(out, "\nIts path has a \"..\", which could lead out of its route, so it gets 400.")
	case refusal != nil:
		fmt.Fprintln(out, "\nNo route matches and there is no default upstream, so it gets 404.")
	default:
		route := &settings[index]
		fmt.Fprintf(out, "\nIt goes to %s", describeDestination(route))
		if index < len(file.Routes) {
			fmt.Fprintf(out, ", by the route for %s", config.DescribeMatch(route.Match.HTTP()))
		}
		fmt.Fprintln(out, ".")
	}
	return nil
}

func describeDestination(route *config.Route) string {
	text := route.UpstreamName()
	if route.Strip != "" {
		text += ", without " + route.Strip
	}
	if route.Protect.IsOn() {
		text += ", protected"
	}
	if route.Priority != 0 {
		text += fmt.Sprintf(", at priority %d", route.Priority)
	}
	return text
}

func listRoutes(out io.Writer, file *config.File) {
	if len(file.Routes) == 0 {
		return
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nROUTE\tGOES TO")
	for _, route := range file.AllRoutes() {
		fmt.Fprintf(table, "%s\t%s\n", config.DescribeMatch(route.Match.HTTP()), describeDestination(&route))
	}
	_ = table.Flush()
}
