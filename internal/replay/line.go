package replay

import (
	"errors"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/weir/weir/internal/digits"
)

// entry is one logged request.
type entry struct {
	at                   int64 // Unix microseconds
	addr, method, target string
	host                 string
	referer, agent       string
	forwardedFor         string
	// headers are further names and values, from a JSON log.
	headers []string
	status  int
}

var (
	errFormat  = errors.New("not the common, combined or JSON format")
	errAddress = errors.New("no client IP address")
	errTime    = errors.New("no time that can be read")
	errRequest = errors.New("not an HTTP request")
	errStatus  = errors.New("no status")
)

// lineParser remembers the last time it read, which most lines repeat.
type lineParser struct {
	timeText string
	time     int64
}

func (p *lineParser) parse(line string, e *entry) error {
	if line[0] == '{' {
		return p.parseJSON(line, e)
	}
	who, rest, _ := strings.Cut(line, " [")
	when, rest, found := strings.Cut(rest, `] "`)
	if !found {
		return errFormat
	}
	if e.addr, who, _ = strings.Cut(who, " "); strings.Count(who, " ") >= 2 && !isAddress(e.addr) {
		e.host = e.addr // Apache's vhost_combined
		e.addr, _, _ = strings.Cut(who, " ")
	}
	request, rest := cutQuoted(rest)
	status, rest, _ := strings.Cut(strings.TrimPrefix(rest, " "), " ")
	for _, field := range []*string{&e.referer, &e.agent, &e.forwardedFor} {
		if _, rest, found = strings.Cut(rest, `"`); found {
			*field, rest = cutQuoted(rest)
		}
	}
	return p.complete(e, when, request, status)
}

// cutQuoted ends at the first quote that has no backslash before it. A dash is no value.
func cutQuoted(text string) (value, rest string) {
	for end := 0; ; end++ {
		next := strings.IndexByte(text[end:], '"')
		if next < 0 {
			return text, ""
		}
		end += next
		if value = text[:end]; (len(value)-len(strings.TrimRight(value, `\`)))%2 == 0 {
			if value == "-" {
				value = ""
			}
			return value, text[end+1:]
		}
	}
}

func (p *lineParser) parseJSON(line string, e *entry) error {
	if line[len(line)-1] != '}' {
		return errFormat
	}
	var when, request, status, path, query string
	gjson.Parse(line).ForEach(func(key, value gjson.Result) bool {
		text := value.Str
		if value.Type == gjson.Number {
			text = value.Raw
		}
		if text == "" || text == "-" {
			return true
		}
		switch name := strings.ToLower(key.Str); name {
		case "remote_addr", "remote_ip", "remoteip", "client_ip", "clientip", "ip":
			e.addr = text
		case "time_local", "time_iso8601", "time", "timestamp", "@timestamp", "ts":
			if when == "" {
				when = text
			}
		case "msec": // the finest of nginx's times
			when = text
		case "request":
			request = text
		case "request_method", "method":
			e.method = text
		case "request_uri", "url":
			e.target = text
		case "uri", "path":
			path = text
		case "args", "query", "query_string":
			query = "?" + strings.TrimPrefix(text, "?")
		case "status":
			status = text
		case "host", "http_host":
			e.host = text
		case "http_referer", "http_referrer", "referer":
			e.referer = text
		case "http_user_agent", "user_agent", "useragent":
			e.agent = text
		case "http_x_forwarded_for", "x_forwarded_for":
			e.forwardedFor = text
		default:
			if header, ok := strings.CutPrefix(name, "http_"); ok {
				e.headers = append(e.headers, strings.ReplaceAll(header, "_", "-"), text)
			}
		}
		return true
	})
	if strings.HasPrefix(request, "/") { // Apache's %U, as its JSON formats often have it
		path, request = request, ""
	}
	if e.target == "" && path != "" {
		if e.target = path; !strings.Contains(path, "?") {
			e.target += query
		}
	}
	return p.complete(e, when, request, status)
}

func (p *lineParser) complete(e *entry, when, request, status string) (err error) {
	if !isAddress(e.addr) {
		return errAddress
	}
	if when != p.timeText || when == "" {
		at, err := parseTime(when)
		if err != nil {
			return errTime
		}
		p.timeText, p.time = when, at
	}
	e.at = p.time
	if request != "" {
		e.method, request, _ = strings.Cut(request, " ")
		e.target, _, _ = strings.Cut(request, " ")
	}
	if e.method == "" || e.method[0] < 'A' || e.method[0] > 'Z' || e.target == "" ||
		(e.target[0] != '/' && e.target != "*" && !strings.HasPrefix(e.target, "http")) {
		return errRequest
	}
	if e.status, err = strconv.Atoi(strings.TrimSuffix(status, ".0")); err != nil {
		return errStatus
	}
	return nil
}

func isAddress(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil
}

var timeLayouts = []string{"02/Jan/2006:15:04:05 -0700", time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02 15:04:05Z07:00"}

// parseTime accepts times from 1973 to 2200, as text or as Unix seconds or milliseconds.
func parseTime(text string) (int64, error) {
	text = strings.Trim(digits.ToASCII(text), "[]")
	seconds, err := strconv.ParseFloat(text, 64)
	if seconds > 1e11 {
		seconds /= 1000
	}
	for i := 0; err != nil && i < len(timeLayouts); i++ {
		var at time.Time
		at, err = time.Parse(timeLayouts[i], text)
		seconds = float64(at.UnixMicro()) / 1e6
	}
	if err != nil || !(seconds > 1e8 && seconds < 7.2e9) {
		return 0, errTime
	}
	return int64(seconds*1e6 + 0.5), nil
}
