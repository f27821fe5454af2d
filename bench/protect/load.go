package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"
)

// patience is how long a client waits. A later reply is of no use.
const patience = 2 * time.Second

// A sender sends one kind of origin's requests to a URL, and keeps what became of each.
type sender struct {
	kind   kind
	url    string
	client *http.Client
	began  time.Time

	calls   sync.WaitGroup
	mu      sync.Mutex
	results []result
}

type result struct {
	ended    time.Duration
	weight   float64
	isServed bool
}

func newSender(k kind, url string) *sender {
	client := &http.Client{Timeout: patience, Transport: &http.Transport{MaxIdleConnsPerHost: 1000}}
	return &sender{kind: k, url: url, client: client, began: time.Now()}
}

func (s *sender) send(path string, weight float64, client int) {
	request, _ := http.NewRequest(http.MethodGet, s.url+path, nil)
	request.Header.Set("X-Forwarded-For", fmt.Sprintf("10.%d.%d.%d", client>>16&255, client>>8&255, client&255))
	isServed := false
	if response, err := s.client.Do(request); err == nil {
		_, _ = io.Copy(io.Discard, response.Body)
		_ = response.Body.Close()
		isServed = response.StatusCode == http.StatusOK
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.results = append(s.results, result{time.Since(s.began), weight, isServed})
}

// A crowd is the range of clients that requests are drawn from.
type crowd struct{ first, count int }

var strangers = crowd{1000, 1 << 22}

// arrive sends requests at random, whatever becomes of them, so a slow front does not slow its load.
// Every front meets the same arrivals. It returns when all have ended.
func (s *sender) arrive(length time.Duration, from crowd, perSecond func(at time.Duration) float64) {
	random := rand.New(rand.NewPCG(1, uint64(from.first)))
	for at := time.Duration(0); at < length; {
		time.Sleep(at - time.Since(s.began))
		path, weight := s.kind.request(random)
		client := from.first + random.IntN(from.count)
		s.calls.Go(func() { s.send(path, weight, client) })
		at += time.Duration(random.ExpFloat64() / perSecond(at) * float64(time.Second))
	}
	s.calls.Wait()
	s.client.CloseIdleConnections()
}

func steadily(perSecond float64) func(time.Duration) float64 {
	return func(time.Duration) float64 { return perSecond }
}

// keepBusy has each of a few clients send as soon as it is answered, and returns their throughput.
func (s *sender) keepBusy(length time.Duration, clients int) (perSecond float64) {
	rates := make([]float64, clients)
	for client := range clients {
		s.calls.Go(func() {
			random, work := rand.New(rand.NewPCG(2, uint64(client))), 0.0
			for time.Since(s.began) < length {
				path, weight := s.kind.request(random)
				s.send(path, weight, client)
				work += weight
			}
			rates[client] = work / time.Since(s.began).Seconds()
		})
	}
	s.calls.Wait()
	for _, rate := range rates {
		perSecond += rate
	}
	return perSecond
}

// useful is the throughput of good replies that came in time. Each counts by its work.
func (s *sender) useful(from, to time.Duration) float64 {
	work := 0.0
	for _, result := range s.results {
		if result.isServed && result.ended >= from && result.ended < to {
			work += result.weight
		}
	}
	return work / (to - from).Seconds()
}

func (s *sender) servedShare() float64 {
	served := slices.DeleteFunc(slices.Clone(s.results), func(r result) bool { return !r.isServed })
	return float64(len(served)) / float64(len(s.results))
}

func p99(latencies []time.Duration) time.Duration {
	if len(latencies) == 0 {
		return 0
	}
	slices.Sort(latencies)
	return latencies[len(latencies)*99/100]
}
