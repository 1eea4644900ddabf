package rehearse

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/netup/netup/internal/app/nics"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
)

// missingNICs warns of each device that only the rehearsal has.
func missingNICs(c *model.Config, links []kernel.Link) (warnings []string) {
	for _, l := range nics.Missing(c, links) {
		warnings = append(warnings, fmt.Sprintf("warning: this machine has no %s (%s)", l.Name, l.Pos))
	}
	if len(warnings) > 0 {
		warnings = append(warnings, "This machine's NICs: "+cmp.Or(strings.Join(nics.Names(links), " "), "none"))
	}
	return warnings
}
