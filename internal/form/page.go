package form

import (
	"embed"
	"net/http"
	"sync"

	"github.com/weir/weir/internal/challenge"
	"github.com/weir/weir/internal/form/view"
	"github.com/weir/weir/internal/room"
	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/web/language"
	"github.com/weir/weir/internal/web/page"
)

//go:embed assets
var assets embed.FS

// Publish adds the files that a form's pages load to a site.
func Publish(site *page.Site) {
	challenge.Publish(site)
	room.Publish(site)
	site.Add("form", assets)
	for _, module := range view.Scripts {
		site.AddBundle(module)
	}
}

func (d *Definition) pagesFor(site *page.Site, origin string) *view.Pages {
	Publish(site)
	pages := &view.Pages{
		Form: d.Form, Path: d.Path, Title: d.Title, Intro: d.Intro, Challenge: d.Challenge, Schedule: d.Schedule,
		Languages: site.Texts.Languages, Origin: origin,
	}
	if d.Verify != nil {
		pages.Verifies = true
		pages.PhoneField = d.Verify.Field
	}
	return pages
}

// Files returns the form as a static site, by relative path. origin is where
// Weir answers, and the only place that the pages send anything to.
func (d *Definition) Files(site *page.Site, origin string) (files map[string][]byte, err error) {
	pages := d.pagesFor(site, origin)
	files = site.Files()
	for route, list := range pages.Lists() {
		files[route] = list()
	}
	for _, l := range site.Texts.Languages {
		files[string(l.Code)+".html"], err = site.Render(pages.StaticPage(view.Speaker{Language: l}, false))
		if err != nil {
			return nil, err
		}
	}
	files["index.html"], err = site.Render(pages.StaticPage(view.Speaker{Language: site.Texts.Default}, true))
	return files, err
}

func (f *Form) renderBlankPages() error {
	f.blankPages = map[*language.Language]*page.StaticPage{}
	for _, l := range f.pages.Languages {
		blank, err := f.services.Site.RenderStatic(f.pages.FormPage(view.Speaker{Language: l}, nil, ""))
		if err != nil {
			return err
		}
		f.blankPages[l] = blank
	}
	return nil
}

func (f *Form) prepareLists() {
	f.lists = map[string]func() *page.Static{}
	for route, list := range f.pages.Lists() {
		f.lists[route] = sync.OnceValue(func() *page.Static { return page.NewStatic("application/json", list()) })
	}
}

// serveList gives the options under one answer to the field that they depend on.
func (x *exchange) serveList(list *page.Static) {
	x.fill(func(r *stage.Request, out *stage.Outcome) { list.Fill(r, out, x.cacheControl()) })
}

// cacheControl is for a reply that is the same for everyone, unless it sets a cookie.
func (x *exchange) cacheControl() string {
	if x.w.Header()["Set-Cookie"] != nil {
		return "private, max-age=60"
	}
	return "public, max-age=60"
}

func (x *exchange) servePage() {
	if document, hasGroup := x.pages.FormPageFor(x.speaker, groupOf(x.request)); hasGroup {
		x.sendPage(http.StatusOK, document)
		return
	}
	x.w.Header().Add("Vary", "Accept-Language, Cookie")
	x.fill(func(r *stage.Request, out *stage.Outcome) {
		x.blankPages[x.speaker.Language].Fill(r, out, x.cacheControl())
	})
}

// serveTranslation gives a browser without scripts its half-filled form in another language, or with other options.
func (x *exchange) serveTranslation() {
	if e := x.readEntry(); e != nil {
		clear(e.Faults) // nothing has been submitted yet
		x.sendPage(http.StatusOK, x.pages.FormPage(x.speaker, e, ""))
	}
}

// serveCheck validates answers and stores nothing, so that nobody waits in a room to hear of a slip.
func (x *exchange) serveCheck() {
	e := x.readEntry()
	if e == nil {
		return
	}
	if !e.IsValid() {
		x.count[Invalid]()
		x.refuseInvalid(e)
		return
	}
	x.w.Header().Set("Cache-Control", "no-store")
	x.w.WriteHeader(http.StatusNoContent)
}
