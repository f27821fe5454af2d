package config

// FormSettings are the top-level fields for forms and their database.
type FormSettings struct{}

func (f *File) checkForms() error { return nil }

func (f *File) hasForms() bool { return false }
