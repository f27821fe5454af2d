package cli

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/loadtest/report"
	"github.com/weir/weir/internal/stage"
)

// describeCodes says how long the codes take for those whom the form's room lets in.
func describeCodes(out io.Writer, file *config.File, settings *config.Form) {
	if settings.Verify == nil {
		return
	}
	gateway := file.SMS
	fmt.Fprintf(out, "  codes: %v, and %d a day\n", gateway.Rate, gateway.DailyBudget)
	if settings.Verify.Origin == "" && file.TLS == nil {
		fmt.Fprintln(out, "  set verify.origin if Weir is reached by a name or a proxy, or late codes get no link")
	}
	submission := &http.Request{Method: http.MethodPost, URL: &url.URL{Path: settings.Path}, Header: http.Header{}}
	for _, room := range file.Rooms {
		if room.Admit.Count > 0 && couldQueue(file, room, submission) {
			describeCodesFor(out, room, gateway)
		}
	}
}

// couldQueue reports whether a room queues a request on any of the hosts that it names.
func couldQueue(file *config.File, room config.Room, r *http.Request) bool {
	hosts := []string{""}
	for _, match := range room.Match {
		hosts = append(hosts, match.Host...)
	}
	return slices.ContainsFunc(hosts, func(host string) bool {
		r.Host = host
		return file.Queued(&room)(stage.View(r))
	})
}

func describeCodesFor(out io.Writer, room config.Room, gateway *config.SMS) {
	perSecond := func(rate weir.Rate) float64 { return float64(rate.Count) / rate.Period.Seconds() }
	admits, sends := perSecond(room.Admit.Rate), perSecond(gateway.Rate)
	fmt.Fprintf(out, "  the room %s admits %v: ", room.Name, room.Admit)
	if admits <= sends {
		fmt.Fprintln(out, "codes keep up with it")
	} else {
		fmt.Fprintf(out, "each minute of that takes %v of codes, so people will get their reference before their code\n",
			report.Seconds(60*admits/sends))
	}
	budget := float64(gateway.DailyBudget)
	if lasts := budget / admits; lasts < (24 * time.Hour).Seconds() {
		fmt.Fprintf(out, "  a day's budget covers %v of its admissions, and takes %v to send; the rest wait a day\n",
			report.Seconds(lasts), report.Seconds(budget/min(admits, sends)))
	}
}
