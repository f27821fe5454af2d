// Command degrade measures how one node behaves when TLS handshakes overwhelm it, and while it is restarted.
// WEIR_BINARY names another build to measure.
//
// The directive below lets hello.go choose the randomness of its keys.
//
//go:debug cryptocustomrand=1
package main

import (
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/weir/weir/bench/internal/rig"
	"github.com/weir/weir/e2e"
)

var (
	work   = flag.String("work", "all", "handshakes, restart or all")
	length = flag.Duration("length", 20*time.Second, "of the overload; the other measurements take a quarter of it")
)

const form = `
forms:
  - name: housing
    path: /apply
    challenge: false
    unique: id
    proof: [id]
    fields: [{name: id, type: digits, length: 18}]
`

func main() {
	flag.Parse()
	rig.Main(func(r *rig.Run) {
		e2e.WeirBinary(r) // built with every core
		r.Check(exec.Command("taskset", "--all-tasks", "--cpu-list", "--pid", "1", strconv.Itoa(os.Getpid())).Run())
		rig.Header("Case", "Measured", "Target")
		if *work != "restart" {
			r.Scope(func() { overwhelm(r, "RSA-2048", newRSAKey(r)) })
			r.Scope(func() { overwhelm(r, "P-256", newECDSAKey(r)) })
		}
		if *work != "handshakes" {
			r.Scope(func() { restart(r, "under load", "") })
			r.Scope(func() { restart(r, "with a stalled POST", stalledPost) })
			r.Scope(func() { restart(r, "with an event stream", eventStream) })
		}
	})
}

var people atomic.Int64

// newPerson returns a number, and a dialer that connects from a loopback address of the person's own.
func newPerson() (int, *net.Dialer) {
	number := int(people.Add(1))
	address := net.IPv4(127, byte(1+number>>16), byte(number>>8), byte(number))
	return number, &net.Dialer{LocalAddr: &net.TCPAddr{IP: address}}
}

func answers(person int) string { return fmt.Sprintf(`{"id": %q}`, e2e.NationalID(person)) }

func register(client *http.Client, url string, person int) e2e.Reply {
	return e2e.SendBy(client, http.MethodPost, url+"/apply", answers(person), "Content-Type", "application/json")
}

// percentile returns 0 for no times.
func percentile(times []time.Duration, percent int) time.Duration {
	if len(times) == 0 {
		return 0
	}
	slices.Sort(times)
	return times[(len(times)-1)*percent/100].Round(time.Millisecond)
}
