package config

import (
	"cmp"
	"strings"

	"github.com/weir/weir/internal/form/view"
)

// checkOrigins reads the form's origin and that of its codes. Either stands for the other.
func (f *Form) checkOrigins() (err error) {
	f.Origin, err = readOrigin(f.Source, f.Origin)
	if err != nil || f.Verify == nil {
		return err
	}
	forCodes, err := readOrigin(f.Verify.Source, f.Verify.Origin)
	f.Verify.Origin = cmp.Or(forCodes, f.Origin)
	f.Origin = cmp.Or(f.Origin, forCodes)
	return err
}

func readOrigin(at Source, given string) (string, error) {
	origin := strings.ToLower(strings.TrimSuffix(given, "/"))
	if at.Has("origin") && !OriginPattern.MatchString(origin) {
		return "", at.Errorf("origin", "%q is not an origin; write it like https://apply.example.org, with no path", origin)
	}
	return origin, nil
}

// ReceiptsURL returns what a reference follows in a link to its receipt, or nothing if Weir cannot know.
func (f *File) ReceiptsURL(form *Form) string {
	origin := form.Origin
	for _, certificate := range f.certificates() {
		if origin == "" && certificate.ACME != nil {
			origin = "https://" + string(certificate.ACME.Domains[0])
		}
	}
	if origin == "" {
		return ""
	}
	return origin + view.RoutesPath + form.Name + "/"
}
