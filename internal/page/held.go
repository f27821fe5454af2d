package page

import (
	"bytes"
	"html/template"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"
)

// MaxPeek is how much of a request's body Weir reads to find or keep its fields.
const MaxPeek = 64 << 10

// Peek returns the start of the body, and whether that is all of it. The next
// reader still gets the whole body.
func Peek(r *http.Request) (start []byte, whole bool) {
	start, err := io.ReadAll(io.LimitReader(r.Body, MaxPeek+1))
	r.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(start), r.Body), r.Body}
	return start, err == nil && len(start) <= MaxPeek
}

var heldForm = template.Must(template.New("").Parse(`<form id="held" method="post">
{{- range .Fields}}<input type="hidden" name="{{.Name}}" value="{{.Value}}">{{end -}}
<button>{{.Button}}</button></form>`))

var sendAgain = Text{AR: "إعادة الإرسال", FR: "Renvoyer", EN: "Send again"}

type field struct{ Name, Value string }

// Hold returns a form with the id "held" that repeats a browser's submission, so
// that turning it away loses nothing that was typed. The field named without is
// left out. The result is empty if the submission cannot be repeated exactly.
//
// One that came from another site is never held: repeating it from this origin
// would carry it past the upstream's defences against forged requests.
func Hold(r *http.Request, language Language, without string) template.HTML {
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if r.Method != http.MethodPost || mediaType != "application/x-www-form-urlencoded" || !fromThisOrigin(r) {
		return ""
	}
	body, whole := Peek(r)
	if !whole {
		return ""
	}
	var fields []field
	for pair := range strings.SplitSeq(string(body), "&") {
		rawName, rawValue, _ := strings.Cut(pair, "=")
		name, nameErr := url.QueryUnescape(rawName)
		value, valueErr := url.QueryUnescape(rawValue)
		if nameErr != nil || valueErr != nil || !utf8.ValidString(name) || !utf8.ValidString(value) {
			return ""
		}
		if name != "" && name != without {
			fields = append(fields, field{name, value})
		}
	}
	return Fragment(heldForm, struct {
		Fields []field
		Button string
	}{fields, sendAgain.In(language)})
}

// fromThisOrigin wants proof, unlike http.CrossOriginProtection, which also
// accepts a request that says nothing of where it is from.
func fromThisOrigin(r *http.Request) bool {
	if site := r.Header.Get("Sec-Fetch-Site"); site != "" {
		return site == "same-origin"
	}
	origin, err := url.Parse(r.Header.Get("Origin"))
	return err == nil && origin.Host != "" && origin.Host == r.Host
}
