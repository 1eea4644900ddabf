package ledger

import (
	"fmt"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/world"
)

// onlyRoot ends a line from which a private command and its output are left out.
const onlyRoot = ` (private; see "netup status" as root)`

// Describe returns a line on a failure.
func Describe(f world.HookFailure) string {
	return model.Printable(fmt.Sprintf("%s hook %q: %s", f.Phase, f.Command, f.Error) + part.After(": ", f.Output))
}

// DescribePublicly is Describe without the command and its output.
func DescribePublicly(f world.HookFailure) string {
	return model.Printable(fmt.Sprintf("%s hook%s: %s", f.Phase, part.After(" at ", f.Place), f.Error) + onlyRoot)
}

// DescribeRun says what running a hook means, for a dry run: to root, and to any user if the hook is private.
func DescribeRun(h world.Hook) (whole, public string) {
	if h.Command == "" {
		return fmt.Sprintf("run the %s scripts", h.Phase), ""
	}
	return fmt.Sprintf("run %s command %q", h.Phase, h.Command), fmt.Sprintf("run the %s command at %s", h.Phase, h.Pos)
}
