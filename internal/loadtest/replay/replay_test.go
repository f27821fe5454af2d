package replay

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/rules"
	"github.com/weir/weir/internal/testenv/norace"
	"github.com/weir/weir/storetest"
)

var sameRequest = []string{
	`203.0.113.9 - - [01/Mar/2027:01:00:05 +0100] "POST /login?a=1 HTTP/1.1" 401 12`,
	`203.0.113.9 - two words [01/Mar/2027:00:00:05 +0000] "POST /login?a=1 HTTP/1.1" 401 - "-" "say \"hi\" \\"`,
	`example.org:443 203.0.113.9 - - [01/Mar/2027:00:00:05 +0000] "POST /login?a=1 HTTP/2.0" 401 12 "-" "x" "-"`,
	`{"remote_addr":"203.0.113.9","time_local":"01/Mar/2027:00:00:05 +0000",` +
		`"request":"POST /login?a=1 HTTP/1.1","status":"401"}`,
	`{"msec":1803859205.000,"remote_addr":"203.0.113.9","request_method":"POST","request_uri":"\/login?a=1","status":401}`,
	`{"time":"2027-03-01T00:00:05.000Z","remoteIP":"203.0.113.9","method":"POST",` +
		`"request":"/login","query":"?a=1","status":"401"}`,

	`203.0.113.9, 10.0.0.1 - - [01/Mar/2027:00:00:05 +0000] "POST /login?a=1 HTTP/1.1" 401 12`,
	`192.0.2.66,203.0.113.9:4711,10.0.0.1,::1 - - [01/Mar/2027:00:00:05 +0000] "POST /login?a=1 HTTP/1.1" 401 12`,
	`example.org:443 unknown, 203.0.113.9 - "" [01/Mar/2027:00:00:05 +0000] "POST /l\x6Fgin?a=1 HTTP/1.1" 401 12`,
	`{"msec":1803859205,"remote_addr":"203.0.113.9","request":"POST /l\x6Fgin?a=1 HTTP/1.1","status":401}`,

	`{"ts":1803859205.0,"logger":"http.log.access.log0","request":{"remote_ip":"10.0.0.1","client_ip":"203.0.113.9",` +
		`"method":"POST","host":"example.org","uri":"/login?a=1","headers":{}},"status":401}`,
	`{"ts":1803859205.0,"request":{"remote_addr":"203.0.113.9:4711","method":"POST","uri":"/login?a=1"},"status":401}`,
	`{"ClientAddr":"10.0.0.2:4711","ClientHost":"203.0.113.9, 10.0.0.1","DownstreamStatus":401,"OriginStatus":0,` +
		`"RequestMethod":"POST","RequestPath":"/login?a=1","StartUTC":"2027-03-01T00:00:05Z",` +
		`"time":"2027-03-01T00:00:09Z"}`,

	`h2 2027-03-01T00:00:05.000000Z app/site/0123 203.0.113.9:4711 - -1 -1 -1 401 - 90 12 ` +
		`"POST https://example.org:443/login?a=1 HTTP/2.0" "app [2] \x22" - - - "Root=1-0-0" "-" "-" 0`,
	`2027-03-01T00:00:05.000000Z site 203.0.113.9:4711 10.0.0.1:80 0.1 0.1 0.1 401 401 0 12 ` +
		`"POST http://example.org:80/login?a=1 HTTP/1.1" "-" - -`,
}

func TestEveryFormatGivesTheSameRequest(t *testing.T) {
	for _, line := range sameRequest {
		var e entry
		err := new(lineParser).parse(line, &e)
		if err != nil || e.addr != "203.0.113.9" || e.method != "POST" || e.target != "/login?a=1" ||
			e.status != 401 || e.at != storetest.Start.UnixMicro()+5e6 {
			t.Errorf("%s\ngave %+v, %v", line, e, err)
		}
	}
}

func FuzzRun(f *testing.F) {
	f.Add(strings.Join(sameRequest, "\n"))
	f.Add(logLine("192.0.2.1", 100, 200) + logLine("192.0.2.1", 200, 200) + logLine("192.0.2.1", 0, 200))
	f.Fuzz(func(t *testing.T, text string) {
		config := rules.Config{Rules: []rules.Rule{{Limit: weir.PerHour(3)}}}
		report, err := Run(config, 0, []Log{{"log", strings.NewReader(text)}})
		if _, disordered := errors.AsType[disorderError](err); disordered || (err == nil && report.Late > 0) {
			t.Fatalf("a file was not put in order: %v", err)
		}
		if err == nil && !strings.HasPrefix(text, "\x1f\x8b") &&
			report.Requests+report.Unreadable.Lines > strings.Count(text, "\n")+1 {
			t.Fatalf("more results than lines: %+v", report)
		}
	})
}

func logLine(addr string, second, status int) string {
	at := storetest.Start.Add(time.Duration(second) * time.Second)
	return fmt.Sprintf("%s - - [%s] \"GET /a HTTP/1.1\" %d 1\n", addr, at.Format(timeLayouts[0]), status)
}

func run(t *testing.T, rule rules.Rule, texts ...string) *Report {
	t.Helper()
	var logs []Log
	for _, text := range texts {
		logs = append(logs, Log{"log", strings.NewReader(text)})
	}
	report, err := Run(rules.Config{Rules: []rules.Rule{rule}}, 0, logs)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func crowd() (lines []string) {
	random := rand.New(rand.NewPCG(1, 1))
	for second := range 900 {
		for range 12 {
			client := int(1000 * random.Float64() * random.Float64() * random.Float64())
			lines = append(lines, logLine(fmt.Sprintf("10.0.%d.%d", client/256, client%256), second, 200+200*random.IntN(2)))
		}
	}
	return lines
}

func TestOrderCompressionAndSplittingChangeNothing(t *testing.T) {
	lines, rule := crowd(), rules.Rule{Limit: weir.PerMinute(3)}
	want := run(t, rule, strings.Join(lines, ""))
	if want.Refused == 0 || want.Requests != len(lines) {
		t.Fatalf("%+v", want)
	}
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	_, _ = writer.Write([]byte(strings.Join(lines, "")))
	_ = writer.Close()
	jumbled := slices.Clone(lines)
	for part := range slices.Chunk(jumbled, 500) {
		slices.Reverse(part)
	}
	var many []string
	for part := range slices.Chunk(lines, 100) {
		many = append(many, strings.Join(part, ""))
	}
	for name, texts := range map[string][]string{
		"gzip":         {zipped.String()},
		"BOM and CRLF": {"\ufeff" + strings.ReplaceAll(strings.Join(lines, "\n"), "\n", "\r\n")},
		"out of order": {strings.Join(jumbled, "")},
		"newest first": {strings.Join(lines[5000:], ""), strings.Join(lines[:5000], "")},
		"joined":       {strings.Join(slices.Concat(lines[5000:], lines[:5000]), "")},
		"shuffled":     {strings.Join(shuffled(lines), "")},
		"many files":   many,
	} {
		if got := run(t, rule, texts...); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
	if _, err := Run(rules.Config{}, 0, []Log{{"cut.gz", bytes.NewReader(zipped.Bytes()[:9000])}}); err == nil {
		t.Error("a truncated archive was taken for a whole one")
	}
}

func TestSuggestedRateDoesSpareItsShare(t *testing.T) {
	norace.Only(t)
	text := strings.Join(crowd(), "")
	for _, algorithm := range storetest.Algorithms {
		for period, count := range map[time.Duration]func(int) bool{time.Minute: rules.Failures, 10 * time.Minute: nil} {
			rule := rules.Rule{Limit: weir.Limit{Count: 1, Period: period, Algorithm: algorithm}, Count: count}
			rule.Limit.Count = weir.Must(weir.ParseRate(run(t, rule, text).Rules[0].Spares99)).Count
			if got := run(t, rule, text).Rules[0]; got.RefusedClients*100 > got.Clients || got.RefusedClients == 0 {
				t.Errorf("%v at %s refuses %d of %d clients", algorithm, got.Rate, got.RefusedClients, got.Clients)
			}
		}
	}
}

func TestReportNamesTheRefusedAndTheUnreadable(t *testing.T) {
	text := strings.Repeat(logLine("192.0.2.1", 0, 200), 5) + "a title\n" + strings.Repeat("x", 3*maxLineBytes) + "\n" +
		`192.0.2.7 - - [01/Mar/2027:00:00:00 +0000] "\x16\x03" 400 0` + "\n" + logLine("192.0.2.2", 1, 200)
	var out strings.Builder
	run(t, rules.Rule{Name: "api", Limit: weir.PerMinute(3)}, text).Print(&out)
	for _, want := range []string{
		"refuses 2 (33.3%) of 6 requests, from 1 (50.0%) of 2 clients", "5/1m would spare 99%",
		"192.0.2.1  5         2        5",
		"could not be read: 3", `log:6: not the common, combined, JSON or AWS load balancer format: "a title"`,
		"log:7: the line is over", "log:8: not an HTTP request",
	} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %q in:\n%s", want, out.String())
		}
	}
}

func TestPreflightsAndRulesOnRepliesRefuseNothing(t *testing.T) {
	line := logLine("192.0.2.1", 0, 302)
	preflight := strings.Replace(line, "GET", "OPTIONS", 1)
	got := run(t, rules.Rule{Limit: weir.PerHour(1)}, strings.Repeat(preflight, 3)+line)
	if got.Refused != 0 || got.Rules[0].Requests != 1 {
		t.Errorf("preflights: %+v", got)
	}
	byReply := rules.Rule{Limit: weir.PerHour(1), CountReply: func(rules.Reply) bool { return true }}
	got = run(t, byReply, strings.Repeat(line, 3))
	if got.Refused != 0 || got.Rules[0].Skipped == "" {
		t.Errorf("a rule on the reply's headers: %+v", got)
	}
}
