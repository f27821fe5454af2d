package config

import "github.com/weir/weir/internal/yamlfile"

// NamedFiles lists the files that the settings name for Weir to read.
func (f *File) NamedFiles() (paths []string) {
	_ = yamlfile.CheckEach(f, func(path Path) error {
		if path != "" && path != f.DataDir {
			paths = append(paths, string(path))
		}
		return nil
	})
	return paths
}
