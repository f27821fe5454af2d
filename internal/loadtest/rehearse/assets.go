package rehearse

import (
	"bytes"
	"net/url"
	"slices"
	"strings"
	"sync"

	"golang.org/x/net/html"

	"github.com/weir/weir/internal/form/view"
	"github.com/weir/weir/internal/web/page"
)

// mostAssets is the bits in a phone's record of its cache.
const mostAssets = 64

// A pageKind is a page of the journey, or the waiting page in its place.
type pageKind struct {
	page     uint8
	admitted bool
}

type asset struct {
	target string
	bit    uint64
}

// A dependentList is the options of a choice, which are fetched once its parent has an answer.
type dependentList struct{ parent, folder string }

// assets remembers what each page needs, as the first person to open it found.
type assets struct {
	// hasChallenge says that the form's script fetches its solver.
	hasChallenge bool

	mu     sync.Mutex
	bits   map[string]uint64
	byPage map[pageKind][]asset
	lists  []dependentList
}

func (a *assets) of(kind pageKind, address *url.URL, text []byte, figures *Phones) []asset {
	a.mu.Lock()
	defer a.mu.Unlock()
	if needed, known := a.byPage[kind]; known {
		return needed
	}
	var needed []asset
	for _, reference := range a.referencesIn(text, kind.admitted) {
		found, err := address.Parse(reference)
		if err != nil || found.Scheme == "data" {
			continue
		}
		if !isSameSite(found, address) {
			count(&figures.LeftSite)
			continue
		}
		target := found.RequestURI()
		if a.bits[target] == 0 && len(a.bits) < mostAssets {
			a.bits[target] = 1 << len(a.bits)
		}
		if a.bits[target] != 0 {
			needed = append(needed, asset{target, a.bits[target]})
		}
	}
	a.byPage[kind] = needed
	return needed
}

func (a *assets) dependentLists() []dependentList {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.lists
}

// referencesIn also notes a form's dependent lists.
func (a *assets) referencesIn(text []byte, admitted bool) (references []string) {
	tokens := html.NewTokenizer(bytes.NewReader(text))
	for tokens.Next() != html.ErrorToken {
		tag := tokens.Token()
		if folder := attribute(tag, "data-folder"); tag.Data == "select" && strings.HasPrefix(folder, view.RoutesPath) {
			a.lists = append(a.lists, dependentList{attribute(tag, "data-parent"), folder})
		}
		reference := referenceOf(tag)
		if reference == "" {
			continue
		}
		references = append(references, reference)
		root, isFormScript := strings.CutSuffix(reference, page.BundleOf(view.Scripts["form"]))
		if admitted && a.hasChallenge && isFormScript {
			references = append(references, root+"challenge/assets/worker.js")
		}
	}
	return references
}

func attribute(tag html.Token, name string) string {
	for _, each := range tag.Attr {
		if each.Key == name {
			return each.Val
		}
	}
	return ""
}

func referenceOf(tag html.Token) string {
	value := func(name string) string { return attribute(tag, name) }
	switch {
	case tag.Data == "script" || tag.Data == "img":
		return value("src")
	case tag.Data == "link" && slices.Contains([]string{"stylesheet", "icon", "preload", "modulepreload"}, value("rel")):
		return value("href")
	}
	return ""
}
