package main

import (
	_ "embed"
	"html/template"
	"net/http"

	"github.com/coder/websocket"
)

//go:embed index.html
var indexPage string

func site(apiURL string) http.Handler {
	page := template.Must(template.New("index").Parse(indexPage))
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) { _ = page.Execute(w, apiURL) })
	// Weir counts by a token, but refuses nobody for a bad one: a real site checks it here.
	mux.HandleFunc("GET /account/address", func(w http.ResponseWriter, r *http.Request) {
		writeJSON(w, map[string]string{"address": r.Header.Get("X-Forwarded-For")})
	})
	mux.HandleFunc("GET /chat", echo)
	return mux
}

func echo(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer func() { _ = conn.CloseNow() }()
	for {
		kind, message, err := conn.Read(r.Context())
		if err != nil {
			return
		}
		if conn.Write(r.Context(), kind, message) != nil {
			return
		}
	}
}
