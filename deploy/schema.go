// Package deploy holds the files for running Weir, and gives the binary the one that it prints.
package deploy

import _ "embed"

// Schema is the JSON Schema of weir.yaml, which scripts/generate writes.
//
//go:embed weir.schema.json
var Schema []byte
