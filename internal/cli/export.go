package cli

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/form/export"
	"github.com/weir/weir/internal/form/registry"
	"github.com/weir/weir/internal/node"
)

func exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "export FORM",
		Short:   "Write a form's registrations as CSV, JSON Lines or xlsx",
		Example: "  weir export housing --out housing.xlsx\n  weir export housing --claims --format jsonl",
	}
	configPath := configFlag(cmd)
	format := cmd.Flags().String("format", "", "csv, jsonl or xlsx (default: as --out ends, or csv)")
	out := cmd.Flags().StringP("out", "o", "", "the `file` to write (default: standard output)")
	claims := cmd.Flags().Bool("claims", false, "list the rival claims instead")
	raw := cmd.Flags().Bool("raw", false,
		"write CSV for a program: without the apostrophes that keep a spreadsheet from evaluating or rounding")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *format == "" {
			*format = formatOf(*out)
		}
		write, err := export.For(strings.ToLower(*format), *raw)
		if err != nil {
			return err
		}
		file, definition, err := loadForm(*configPath, args)
		if err != nil {
			return err
		}
		// An interrupted export removes its partial files, which hold personal data.
		ctx, stop := untilInterrupted(cmd)
		defer stop()
		register, closeDatabase, err := node.OpenRegister(ctx, file, definition.Form)
		if err != nil {
			return err
		}
		defer closeDatabase()
		counts, err := register.Count(ctx)
		if err != nil {
			return err
		}
		records, total := register.Registrations(ctx), counts.Registrations
		if *claims {
			records, total = register.Claims(ctx), counts.Claims
		}
		var written int
		writeAll := func(w io.Writer) error {
			return write(w, &definition.Form, withProgress(records, total, &written))
		}
		if *out == "" || *out == "-" {
			err = export.ToStream(ctx, cmd.OutOrStdout(), writeAll)
		} else {
			err = export.ToFile(*out, writeAll)
		}
		audit(cmd, file, exportAction(definition.Name, written, *claims), err)
		if err == nil {
			reportExport(cmd.ErrOrStderr(), written, *claims, counts)
		}
		return err
	}
	return cmd
}

func exportAction(form string, written int, claims bool) string {
	rows := "registrations"
	if claims {
		rows = "rival claims"
	}
	return fmt.Sprintf("export/exported the %s of %s (rows: %d)", rows, form, written)
}

func formatOf(path string) string {
	if extension := strings.ToLower(filepath.Ext(path)); extension == ".xlsx" || extension == ".jsonl" {
		return extension[1:]
	}
	return "csv"
}

func reportExport(out io.Writer, written int, claims bool, counts registry.Counts) {
	if claims {
		fmt.Fprintf(out, "Rival claims exported: %d\n", written)
		return
	}
	fmt.Fprintf(out, "Registrations exported: %d\n", written)
	if counts.OpenClaims > 0 {
		fmt.Fprintf(out, "Rival claims still undecided: %d; list them with --claims\n", counts.OpenClaims)
	}
}
