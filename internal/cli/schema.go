package cli

import (
	"github.com/spf13/cobra"

	"github.com/weir/weir/deploy"
)

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print a JSON Schema of weir.yaml, for editors",
		Example: `  weir schema > weir.schema.json
  # then start weir.yaml with: # yaml-language-server: $schema=weir.schema.json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := cmd.OutOrStdout().Write(deploy.Schema)
			return err
		},
	}
}
