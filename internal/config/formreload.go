package config

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/form"
)

// Reload returns a running form's definition with what a reload changes: the limits, the times, the title and the intro.
func (f *Form) Reload(running form.Definition) (next form.Definition, err error) {
	next = running
	next.Title = f.Title
	next.Intro = f.Intro
	next.PerID = f.Limits.PerID
	next.PerAddress = form.AddressRate{Rate: f.Limits.PerAddress, Shared: !f.Limits.Has("per_address")}
	if v := f.Verify; v != nil && running.Verify != nil {
		next.Verify = new(*running.Verify)
		next.Verify.PerNumber = v.PerNumber
		next.Verify.PerID = v.PerID
		next.Verify.PerAddress = form.AddressRate{Rate: v.PerAddress, Shared: !v.Has("per_address")}
	}
	next.Schedule, err = f.Schedule(running.Fields)
	return next, err
}

// WithFormsOf returns f as far as a reload can follow it. Forms come, go and move only at a restart, so it has
// those of running, at their paths. If one is to move or go, the rooms wait too, or it could be left without its own.
func (f *File) WithFormsOf(running *File) (next *File, keptRooms bool) {
	next = new(*f)
	next.Forms = slices.Clone(running.Forms)
	for i, old := range running.Forms {
		settings := f.FormNamed(old.Name)
		if settings != nil {
			next.Forms[i] = *settings
			next.Forms[i].Path = old.Path
		}
		if settings == nil || settings.Path != old.Path {
			next.Rooms = running.Rooms
			keptRooms = true
		}
	}
	return next, keptRooms
}

// FormsNeedRestartFor reports whether the forms in next differ in more than a reload changes.
func (f *File) FormsNeedRestartFor(next *File) bool {
	return !slices.EqualFunc(f.Forms, next.Forms, func(a, b Form) bool {
		return bytes.Equal(a.fixedSettings(), b.fixedSettings())
	})
}

// fixedSettings returns, without their places in the file, the settings that Reload does not read.
func (f *Form) fixedSettings() []byte {
	fixed := *f
	fixed.Title = nil
	fixed.Intro = nil
	fixed.Limits = FormLimits{}
	fixed.Opening = Opening{Order: f.Order}
	if f.Verify != nil {
		fixed.Verify = new(*f.Verify)
		fixed.Verify.PerNumber = weir.Rate{}
		fixed.Verify.PerID = weir.Rate{}
		fixed.Verify.PerAddress = weir.Rate{}
	}
	text, _ := json.Marshal(fixed) // settings are texts, numbers and lists of them
	return text
}
