package main

import (
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir"
	"github.com/weir/weir/httplimit/jwtkey"
	"github.com/weir/weir/internal/challenge"
	"github.com/weir/weir/internal/cli"
	"github.com/weir/weir/internal/clientaddr"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/form/field"
	"github.com/weir/weir/internal/loadtest/rehearse"
	"github.com/weir/weir/internal/loadtest/simulate"
	"github.com/weir/weir/internal/node"
	"github.com/weir/weir/internal/protect"
	"github.com/weir/weir/internal/room"
	"github.com/weir/weir/internal/room/line"
	"github.com/weir/weir/internal/rules"
	"github.com/weir/weir/internal/yamlfile"
	"github.com/weir/weir/redisstore"
)

// sparse has each mapping that has defaults, and leaves them out of the first that it has.
const sparse = `
routes: {match: /a, upstream: "http://127.0.0.1:3000"}
protect: true
exempt: /b
secret: 8c1f0e7a52d94b36a7e05d1c
redis: redis://127.0.0.1:6379
api_keys: {file: keys.csv}
jwt: {issuer: a}
limits:
  - {rate: 1/1s}
  - {rate: 1/1s, algorithm: leaky-bucket}
rooms:
  - {name: a, capacity: 1}
  - {name: b, admit: 1/1s, tune: {}}
sms: {http: {url: "http://127.0.0.1:5000"}, regions: DZ, daily_budget: 1}
forms:
  - name: a
    verify: phone
    fields:
      - {name: phone, type: phone, region: DZ}
      - {name: born, type: date, age: {max: 99, on: 2027-07-05}}
    steps:
      - rabbitmq: {url: "amqp://127.0.0.1", queue: a}
      - redis_stream: {url: "redis://127.0.0.1", stream: a}
`

// appliedLater has the defaults that a checked configuration does not hold, as the features apply them.
func appliedLater(file *config.File) map[string]any {
	leaky := file.Limits[1].Rules(nil)[0]
	return map[string]any{
		"client_header":           clientaddr.DefaultHeader,
		"headers":                 []rules.Style{rules.DefaultStyle},
		"max_field_body":          rules.DefaultMaxFieldBody,
		"max_delayed":             rules.DefaultMaxDelayed,
		"workers":                 file.RunsWorkers(),
		"server.shutdown_delay":   node.DefaultShutdownDelay,
		"protect.wait":            protect.DefaultWait,
		"protect.min":             protect.DefaultMin,
		"protect.queue":           protect.DefaultQueue,
		"protect.max":             protect.DefaultMax,
		"redis.prefix":            weir.Must(file.RedisOptions()).Prefix,
		"redis.timeout":           redisstore.DefaultTimeout,
		"jwt.jwks_refresh":        jwtkey.DefaultRefresh,
		"jwt.header":              jwtkey.DefaultHeader,
		"jwt.cache":               jwtkey.DefaultCacheBytes,
		"limits.max_wait":         leaky.Limit.MaxWait,
		"limits.delay.from":       leaky.Delay.From,
		"limits.status":           rules.DefaultStatus,
		"limits.cost":             config.Price{Reserve: rules.DefaultCost},
		"limits.cost.reserve":     rules.DefaultCost,
		"rooms.capacity":          line.MaxCapacity,
		"rooms.status":            room.DefaultStatus,
		"rooms.news_every":        room.MinWatch,
		"challenge.difficulty":    challenge.DefaultDifficulty,
		"pages.language":          weir.Must(file.Pages.Catalogue()).Default.Code,
		"pages.inline":            file.Pages.IsInline(),
		"forms.fields.max_length": new(field.Field).MostCharacters(),
	}
}

// meanings are the words for a zero value. What that value does is tested with each feature.
var meanings = map[string]string{
	"limits.key":       "ip",
	"limits.timezone":  "UTC",
	"redis.on_failure": "local",
	"forms.order":      "arrival",
}

func TestStatedDefaultsAreThoseOfTheCode(t *testing.T) {
	settings, scenarios := allSections(weir.Must(readSource(root + "/internal")))
	file := weir.Must(config.Parse("weir.yaml", sparse))
	if err := file.Validate(); err != nil {
		t.Fatal(err)
	}
	checkDefaults(t, settings, file, appliedLater(file))

	simulation := slices.IndexFunc(scenarios, func(s *section) bool { return s.title == "A simulation" })
	checkDefaults(t, scenarios[:simulation], new(rehearse.Usual(cli.UsualRehearsal)), nil)
	checkDefaults(t, scenarios[simulation:], new(simulate.Usual(simulate.UsualOver)), nil)
}

// The help of these commands' flags repeats the defaults of a scenario.
func TestFlagsGiveTheSameDefaults(t *testing.T) {
	_, scenarios := allSections(weir.Must(readSource(root + "/internal")))
	plainValue := regexp.MustCompile("^`([^`]+)`$")
	compared := 0
	for _, name := range []string{"rehearse", "simulate"} {
		command, _, _ := cli.Command().Find([]string{name})
		for _, section := range scenarios {
			for _, setting := range section.settings {
				flag := command.Flag(strings.ReplaceAll(setting.field.Tag.Get("yaml"), "_", "-"))
				value := plainValue.FindStringSubmatch(setting.fallback)
				if flag == nil || value == nil || !strings.Contains(flag.Usage, "(default ") {
					continue
				}
				compared++
				if !strings.Contains(flag.Usage, "(default "+value[1]+")") {
					t.Errorf("weir %s --%s says %q, and the default is %s", name, flag.Name, flag.Usage, value[1])
				}
			}
		}
	}
	if compared == 0 {
		t.Error("no flag was compared")
	}
}

// checkDefaults decodes each stated default, as if a file gave it, and compares it with what is in force without it.
func checkDefaults[File any](t *testing.T, sections []*section, usual *File, later map[string]any) {
	t.Helper()
	for _, section := range sections {
		for _, setting := range section.settings {
			name := strings.Join(setting.path, ".")
			stated, isValue := strings.CutPrefix(setting.fallback, "`")
			stated, _, _ = strings.Cut(stated, "`")
			if !isValue {
				if strings.IndexAny(setting.fallback, "0123456789") == 0 {
					t.Errorf("%s: put the default in backticks, so that it is checked", name)
				}
				continue
			}
			text := strings.Join(setting.path, ": {") + ": " + stated + strings.Repeat("}", len(setting.path)-1)
			written := new(File)
			if err := yamlfile.Decode(weir.Must(yamlfile.Parse("", text)), written); err != nil {
				t.Errorf("%s: %v", name, err)
				continue
			}
			inForce := valueAt(reflect.ValueOf(usual), setting.path)
			switch {
			case !inForce.IsValid():
				t.Errorf("%s: add its mapping to the configuration in this test", name)
			case later[name] != nil:
				compare(t, name, valueAt(reflect.ValueOf(written), setting.path).Interface(), later[name])
			case meanings[name] != stated || !inForce.IsZero():
				compare(t, name, valueAt(reflect.ValueOf(written), setting.path).Interface(), inForce.Interface())
			}
		}
	}
}

func compare(t *testing.T, name string, stated, inForce any) {
	t.Helper()
	if string(weir.Must(json.Marshal(stated))) != string(weir.Must(json.Marshal(inForce))) {
		t.Errorf("%s: its comment gives the default as %v, and the code as %v", name, stated, inForce)
	}
}

// valueAt follows a path of settings. In a list, it takes the first item that has the path.
func valueAt(v reflect.Value, path []string) reflect.Value {
	if len(path) == 0 {
		return v
	}
	switch v.Kind() {
	case reflect.Pointer:
		return valueAt(v.Elem(), path)
	case reflect.Slice:
		for _, item := range v.Seq2() {
			if found := valueAt(item, path); found.IsValid() {
				return found
			}
		}
	case reflect.Struct:
		for _, setting := range settingsOf(v.Type()) {
			if setting.Tag.Get("yaml") == path[0] {
				return valueAt(v.FieldByIndex(setting.Index), path[1:])
			}
		}
	}
	return reflect.Value{}
}
