package page

import (
	"net/http"

	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/web/reply"
)

// Fill renders a document for one visitor, and answers with it.
func (s *Site) Fill(r *stage.Request, out *stage.Outcome, status int, d Document) {
	body, err := s.Render(d)
	if err != nil {
		reply.Fail(r, out, http.StatusInternalServerError, "The page's template failed.")
		return
	}
	describePage(&out.Header, plainPolicy)
	out.Reply(status, body)
}

// A StaticPage is the same for every visitor, so it is rendered and compressed once.
type StaticPage struct {
	file   *Static
	policy string
}

// RenderStatic puts the style inside the page, which a browser can then draw with no further request.
func (s *Site) RenderStatic(d Document) (*StaticPage, error) {
	h := s.headOf(d)
	if !s.noInline {
		s.moveLookInside(&h, d)
	}
	body, err := s.render(d, h)
	if err != nil {
		return nil, err
	}
	return &StaticPage{file: NewStatic(pageType, body), policy: h.Policy() + framePolicy}, nil
}

// Fill answers with the page and its security headers, or with a 304.
func (p *StaticPage) Fill(r *stage.Request, out *stage.Outcome, cacheControl string) {
	protect(&out.Header, p.policy)
	p.file.Fill(r, out, cacheControl)
}
