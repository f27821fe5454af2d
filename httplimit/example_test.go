package httplimit_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/httplimit"
)

func Example() {
	handler := httplimit.Limit(weir.PerHour(1))(http.NotFoundHandler())
	for range 2 {
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
		fmt.Println(w.Code, w.Header().Get("RateLimit-Policy"))
	}
	// Output:
	// 404 1;w=3600
	// 429 1;w=3600
}

func ExampleNew() {
	limits, err := httplimit.New(httplimit.Config{Rules: []httplimit.Rule{
		{Name: "api", Match: httplimit.Match{Paths: []string{"/api/*"}}, Limit: weir.PerMinute(100)},
		{
			Name:  "login",
			Match: httplimit.Match{Paths: []string{"/login"}, Methods: []string{"POST"}},
			Key:   httplimit.ByAll(httplimit.ByAddress(), httplimit.ByField("user")),
			Limit: weir.Limit{Count: 5, Period: time.Hour, Algorithm: weir.SlidingLog},
			Count: httplimit.Failures,
		},
	}})
	if err != nil {
		panic(err)
	}
	for _, applied := range limits.Explain(httptest.NewRequest(http.MethodPost, "/Login/", nil)).Rules {
		fmt.Println(applied.Rule.Name)
	}
	// Output: login
}

func ExampleTransport() {
	api := httptest.NewServer(http.NotFoundHandler())
	defer api.Close()

	client := &http.Client{Transport: &httplimit.Transport{Limiter: weir.Must(weir.New(weir.PerSecond(5)))}}
	response, err := client.Get(api.URL)
	if err != nil {
		panic(err)
	}
	defer response.Body.Close()
	fmt.Println(response.StatusCode)
	// Output: 404
}
