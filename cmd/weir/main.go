// Command weir keeps a site standing, and fair, when everyone arrives at once.
package main

import (
	"os"

	"github.com/weir/weir/internal/cli"
)

func main() { os.Exit(cli.Main()) }
