package cli

import (
	"fmt"
	"regexp"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cambium-retrieve/retrieve"
)

func init() { cobra.AddTemplateFunc("flagTable", flagTable) }

// flagGap matches from the end of a flag's name to its description.
var flagGap = regexp.MustCompile(`(\S)(?:\[=true\|false\])? {3,}`)

// flagTable lists flags as pflag does, less the "[=true|false]" after each switch.
func flagTable(flags *pflag.FlagSet) string {
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 3, ' ', 0)
	fmt.Fprint(w, flagGap.ReplaceAllString(flags.FlagUsages(), "$1\t"))
	_ = w.Flush() // a Builder cannot fail
	return b.String()
}

// useFlagTable has the help of root and its commands list flags with [flagTable].
func useFlagTable(root *cobra.Command) {
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages", " | flagTable"))
}

// usageError puts what cobra refused on one line, with where to look next.
func usageError(cmd *cobra.Command, err error) error {
	oneLine := strings.NewReplacer("\n\nDid you mean this?\n\t", "; did you mean ", "\n\t", " or ")
	return &retrieve.InputError{
		Problem: oneLine.Replace(strings.TrimSpace(err.Error())),
		Remedy:  fmt.Sprintf(`see "%s --help"`, cmd.CommandPath()),
	}
}
