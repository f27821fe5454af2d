package node

import "github.com/weir/weir/internal/config"

// setCertificates applies to connections made from now on.
func (s *server) setCertificates(read config.Certificates) error {
	if s.public == nil || len(read.Public.All()) == 0 {
		return nil
	}
	return s.public.SetCertificate(read.Public.All()[0])
}
