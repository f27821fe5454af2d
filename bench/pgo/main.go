// Command pgo profiles Weir at its usual work, and writes cmd/weir/default.pgo, which
// "go build" then uses to optimise. Run it again when the hot paths have changed.
package main

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/google/pprof/profile"

	"github.com/weir/weir/bench/internal/rig"
	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/testenv"
)

const (
	length  = 5 * time.Second
	browser = "User-Agent: Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 Chrome/126.0.0.0 Mobile Safari/537.36"
)

func main() {
	rig.Main(func(r *rig.Run) {
		// -trimpath keeps this machine's folders out of the profile.
		binary := filepath.Join(r.TempDir(), "weir")
		if output, err := exec.Command("go", "build", "-C", e2e.Root(), "-pgo=off", "-trimpath", "-o", binary,
			"./cmd/weir").CombinedOutput(); err != nil {
			r.Fatalf("%v\n%s", err, output)
		}
		r.Check(os.Setenv("WEIR_BINARY", binary))

		var profiles []*profile.Profile
		origin := testenv.StartNginx(r, `server { listen LISTEN; location / { return 200 "ok\n"; } }`, rig.OnOtherCore...)
		redis := "secret: a-secret-for-benchmarks\nredis: " + testenv.StartRedis(r).URL()
		// Without the fast path, the profile also covers what HTTP/2 shares with net/http's HTTP/1.1.
		for _, settings := range []string{"", redis, "server: {fast_path: false}"} {
			for _, perSecond := range []int{10_000_000, 1} {
				r.Scope(func() {
					w := e2e.NewWeir(r,
						fmt.Sprintf("upstream: %s\nlimits: [{rate: %d/s}]\n%s", origin.URL, perSecond, settings))
					w.Wrapper = rig.OnMeasuredCore
					w.Restart(r)
					go r.Wrk(length, "-H", browser, "-H", "Accept-Language: ar,fr;q=0.9", w.URL)
					profiles = append(profiles, record(r, w))
					time.Sleep(time.Second / 4) // for wrk to end
				})
			}
		}
		site := rig.Site(2700, 0.0001)
		for _, start := range []func() *e2e.Weir{
			func() *e2e.Weir { return e2e.StartWeir(r, site) },
			func() *e2e.Weir { return e2e.StartFleet(r, site).Nodes[0] },
		} {
			r.Scope(func() {
				w := start()
				testenv.Start(r, binary, "rehearse", w.URL+"/apply", "-c", w.ConfigPath(), "--mode", "light",
					"--solve", "--people",
					"100000", "--over", "20s")
				time.Sleep(length)
				profiles = append(profiles, record(r, w))
			})
		}
		r.Scope(func() { profiles = append(profiles, recordPhones(r, binary, site)) })
		r.Check(write(profiles, filepath.Join(e2e.Root(), "cmd", "weir", "default.pgo")))
	})
}

// recordPhones covers handshakes, HTTP/2 and pages.
func recordPhones(r *rig.Run, binary, site string) *profile.Profile {
	certificate := testenv.WriteCertificate(r, r.TempDir(), "site")
	w := e2e.StartWeir(r, site+fmt.Sprintf("tls: {cert: %q, key: %q}\n", certificate.CertFile, certificate.KeyFile))
	phones := exec.Command(binary, "rehearse", "https://"+w.Addr+"/apply", "-c", w.ConfigPath(), "--mode", "phones",
		"--people", "12000", "--over", "20s")
	phones.Env = append(os.Environ(), "SSL_CERT_FILE="+certificate.CertFile)
	testenv.StartCommand(r, phones)
	time.Sleep(length)
	return record(r, w)
}

func record(r *rig.Run, w *e2e.Weir) *profile.Profile {
	request, _ := http.NewRequest(http.MethodGet,
		fmt.Sprintf("%s/debug/pprof/profile?seconds=%.0f", w.AdminURL, length.Seconds()), nil)
	request.Header.Set("Authorization", "Bearer "+e2e.AdminToken)
	response, err := http.DefaultClient.Do(request)
	r.Check(err)
	defer response.Body.Close()
	recorded, err := profile.Parse(response.Body)
	r.Check(err)
	if len(recorded.Sample) < 50 {
		r.Fatalf("Weir was nearly idle:\n%s", w.Output())
	}
	fmt.Println(len(recorded.Sample), "distinct stacks")
	for _, mapping := range recorded.Mapping {
		mapping.File = filepath.Base(mapping.File)
	}
	return recorded
}

func write(profiles []*profile.Profile, path string) error {
	merged, err := profile.Merge(profiles)
	if err != nil {
		return err
	}
	var encoded bytes.Buffer
	return cmp.Or(merged.Write(&encoded), os.WriteFile(path, encoded.Bytes(), 0o644))
}
