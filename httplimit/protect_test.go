package httplimit_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/httplimit"
)

func ExampleProtect() {
	site := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "ok") })
	handler := httplimit.Limit(weir.PerMinute(100))(httplimit.Protect()(site))

	reply := httptest.NewRecorder()
	handler.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/", nil))
	fmt.Println(reply.Body)
	// Output: ok
}

func TestAProtectorFindsAHandlersCapacityAndServesItsPrioritiesFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const workers = 4
		pool := make(chan struct{}, workers)
		protector := weir.Must(httplimit.NewProtector(httplimit.ProtectConfig{
			Priority: func(r *http.Request) int { return len(r.URL.RawQuery) },
		}))
		handler := protector.Wrap(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
			pool <- struct{}{}
			time.Sleep(100 * time.Millisecond)
			<-pool
		}))
		var calls sync.WaitGroup
		for i := range 2000 {
			time.Sleep(10 * time.Millisecond)
			calls.Go(func() {
				target := "/"
				if i%10 == 0 {
					target = "/?paid"
				}
				reply := httptest.NewRecorder()
				handler.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, target, nil))
				if target != "/" && reply.Code != http.StatusOK {
					t.Errorf("a request with priority got %d", reply.Code)
				}
			})
		}
		calls.Wait()
		status := protector.Status()
		if status.Limit > 2*workers || status.Passed+status.Delayed < 720 || status.Refused == 0 {
			t.Errorf("%+v", status)
		}
	})
}

func TestLimitsRefundWhatAProtectorRefuses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		protector := weir.Must(httplimit.NewProtector(httplimit.ProtectConfig{Max: 1, Wait: time.Second}))
		slow := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(5 * time.Second) })
		handler := httplimit.Limit(weir.PerHour(2))(protector.Wrap(slow))
		send := func() int {
			reply := httptest.NewRecorder()
			handler.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/", nil))
			return reply.Code
		}
		go send()
		synctest.Wait()
		refused := send()
		time.Sleep(5 * time.Second)
		if again := send(); refused != http.StatusServiceUnavailable || again != http.StatusOK {
			t.Errorf("got %d, then %d", refused, again)
		}
	})
}

func TestAFaultyProtectConfigIsRefused(t *testing.T) {
	for _, config := range []httplimit.ProtectConfig{{Queue: -1}, {Min: 5, Max: 2}, {Exempt: []httplimit.Match{{}}}} {
		if _, err := httplimit.NewProtector(config); err == nil {
			t.Errorf("%+v was accepted", config)
		}
	}
}
