package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	tokensHeader = "X-Tokens-Used"
	maxPrompt    = 64 << 10
)

// notesAPI is public under /v1, which Weir strips.
func notesAPI() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /notes", func(w http.ResponseWriter, r *http.Request) {
		account := r.Header.Get("Weir-Account")
		log.Printf("listed the notes of %s", account)
		writeJSON(w, map[string]string{"account": account, "plan": r.Header.Get("Weir-Plan")})
	})
	mux.Handle("GET /latest", http.RedirectHandler("/notes", http.StatusFound))
	mux.HandleFunc("GET /events", streamEvents)
	return allowBrowsers(mux)
}

func streamEvents(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	for number := 1; ; number++ {
		fmt.Fprintf(w, "data: %d\n\n", number)
		_ = http.NewResponseController(w).Flush()
		select {
		case <-r.Context().Done():
			return
		case <-time.After(time.Second):
		}
	}
}

// modelAPI stands for a language model: it repeats the prompt, and each word costs a token.
func modelAPI() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /complete", func(w http.ResponseWriter, r *http.Request) {
		prompt, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxPrompt))
		if err != nil {
			w.Header().Set(tokensHeader, "0")
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		words := strings.Fields(string(prompt))
		if !r.URL.Query().Has("stream") {
			w.Header().Set(tokensHeader, strconv.Itoa(len(words)))
			writeJSON(w, map[string]string{"text": strings.Join(words, " ")})
			return
		}
		// A stream's cost is known only at its end, so it goes in a trailer.
		w.Header().Set("Trailer", tokensHeader)
		w.Header().Set("Content-Type", "text/event-stream")
		for _, word := range words {
			fmt.Fprintf(w, "data: %s\n\n", word)
			_ = http.NewResponseController(w).Flush()
		}
		w.Header().Set(tokensHeader, strconv.Itoa(len(words)))
	})
	return allowBrowsers(mux)
}

// allowBrowsers lets pages on any origin call an API. Weir does the same for its own refusals.
func allowBrowsers(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", "*")
		if r.Method == http.MethodOptions {
			w.Header().Set("Access-Control-Allow-Headers", "X-API-Key, Content-Type")
			w.WriteHeader(http.StatusNoContent)
			return
		}
		w.Header().Set("Access-Control-Expose-Headers", "RateLimit-Remaining")
		next.ServeHTTP(w, r)
	})
}

func writeJSON[Body any](w http.ResponseWriter, body Body) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(body)
}
