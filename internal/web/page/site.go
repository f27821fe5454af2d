package page

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"sync"

	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/web/language"
	"github.com/weir/weir/internal/web/reply"
)

// AssetPath is where a site serves its files.
const AssetPath = "/_weir/assets/"

const (
	stylesheetName = "page/assets/page.css"
	wordsName      = "page/assets/words.js"
)

var (
	//go:embed assets/page.css
	stylesheet string
	//go:embed assets/*.js
	scripts embed.FS
	//go:embed layout.html
	defaultLayout string
)

// Named here because mime.TypeByExtension differs from one machine to the next.
var contentTypes = map[string]string{
	".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".txt": "text/plain; charset=utf-8",
	".svg": "image/svg+xml", ".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".webp": "image/webp",
}

// A Site is a brand and the files that its pages load.
//
// Files are served under a version that changes with their content, so browsers
// keep them for good and scripts import each other by relative paths.
type Site struct {
	// Texts are the site's languages.
	Texts *language.Catalogue

	title    language.Text
	logo     string
	layout   *template.Template
	noInline bool
	advises  bool // see InlineFiles
	problems Stencils[problemLook]

	mu       sync.RWMutex
	files    map[string]*Static
	version  string
	versions map[string]bool // every version that a page may have been given
}

// New returns a site, or says what is wrong with the brand.
func New(brand Brand) (*Site, error) {
	s := &Site{
		Texts: cmp.Or(brand.Texts, language.Builtin()), title: brand.Title, noInline: brand.NoInline,
		files: map[string]*Static{}, versions: map[string]bool{},
	}
	colors, err := colorRule(brand.Color)
	if err != nil {
		return nil, err
	}
	s.addFile(stylesheetName, []byte(stylesheet+colors+brand.Stylesheet))
	s.addFile(wordsName, wordsScript(s.Texts))
	s.Add("page", scripts)
	if brand.Logo != nil {
		extension := strings.ToLower(path.Ext(brand.LogoName))
		if !strings.HasPrefix(contentTypes[extension], "image/") {
			return nil, fmt.Errorf("the logo %s must be an SVG, PNG, JPEG or WebP file", brand.LogoName)
		}
		s.logo = "page/logo" + extension
		s.addFile(s.logo, brand.Logo)
	}
	return s, s.setLayout(cmp.Or(brand.Template, defaultLayout))
}

// wordsScript returns words.js with the texts that scripts need.
func wordsScript(texts *language.Catalogue) []byte {
	words := map[language.Code]map[string]string{}
	for _, l := range texts.Languages {
		words[l.Code] = map[string]string{}
		for _, section := range []string{"unit", "solver"} {
			for key, text := range l.Section(section) {
				words[l.Code][section+"."+key] = text
			}
		}
	}
	source, _ := scripts.ReadFile("assets/words.js") // it is embedded
	return bytes.Replace(source, []byte("{ en: {} }"), bytes.TrimSpace(reply.Encode(words)), 1)
}

// Add publishes embedded files, each under the name folder/path. Add a page's
// files before rendering it. A name that is already taken keeps its file.
func (s *Site) Add(folder string, files embed.FS) {
	// Reading what is embedded cannot fail.
	_ = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			body, _ := files.ReadFile(name)
			s.addFile(path.Join(folder, name), body)
		}
		return nil
	})
}

func (s *Site) addFile(name string, body []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.files[name] != nil {
		return
	}
	file := NewStatic(cmp.Or(contentTypes[path.Ext(name)], "application/octet-stream"), body)
	sum := sha256.Sum256([]byte(s.version + name + file.digest))
	s.files[name] = file
	s.version = hex.EncodeToString(sum[:4])
	s.versions[s.version] = true
}

func (s *Site) file(name string) *Static {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.files[name]
}

// URL returns the path at which Weir serves a file.
func (s *Site) URL(name string) string { return "/_weir/" + s.exportedURL(name) }

func (s *Site) exportedURL(name string) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return "assets/" + s.version + "/" + name
}

// Files returns every file by the relative path that an Exported document uses.
// Call it and Render after the last Add.
func (s *Site) Files() map[string][]byte {
	s.mu.RLock()
	defer s.mu.RUnlock()
	files := make(map[string][]byte, len(s.files))
	for name, file := range s.files {
		files["assets/"+s.version+"/"+name] = file.body
		for spare := 1; spare <= spareFolders && path.Ext(name) == ".js"; spare++ {
			files[fmt.Sprintf("assets/%s.%d/%s", s.version, spare, name)] = file.body
		}
	}
	return files
}

// Decide makes a site the stage that serves AssetPath and LanguagePath.
func (s *Site) Decide(r *stage.Request, out *stage.Outcome) {
	switch {
	case strings.HasPrefix(r.URL.Path, AssetPath):
		s.serveFile(r, out)
	case r.URL.Path == LanguagePath:
		s.chooseLanguage(r, out)
	}
}

// NeedsHTTP is always false.
func (s *Site) NeedsHTTP(*stage.Request) bool { return false }

func (s *Site) serveFile(r *stage.Request, out *stage.Outcome) {
	version, name, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, AssetPath), "/")
	version, _, _ = strings.Cut(version, ".") // the watchdog's attempt follows
	s.mu.RLock()
	file := s.files[name]
	current := s.versions[version]
	s.mu.RUnlock()
	if file == nil {
		reply.Fail(r, out, http.StatusNotFound, "There is no such file.")
		return
	}
	if file.contentType == contentTypes[".svg"] {
		out.Header.Set("Content-Security-Policy", "script-src 'none'")
	}
	// During an upgrade, another node may have written the page.
	cacheControl := "no-cache"
	if current {
		cacheControl = "public, max-age=31536000, immutable"
	}
	file.Fill(r, out, cacheControl)
}
