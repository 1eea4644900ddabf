package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/app/control"
	"github.com/netup/netup/internal/core/world"
)

// logChanges lists what a reload is about to do. More users than root may read the log.
func (d *daemon) logChanges(differences []world.Difference) {
	d.log.print(client.LevelInfo, fmt.Sprintf("reloading: %d changes", len(differences)))
	for _, change := range differences {
		text := cmp.Or(change.PublicText, change.Text)
		if change.Link != "" {
			text = change.Link + ": " + text
		}
		if change.Interrupts {
			text += " (interrupts traffic)"
		}
		d.log.print(client.LevelInfo, "reload: "+text)
	}
}

func (d *daemon) logRefusal(r refusal) {
	for _, line := range strings.Split(r.text(false), "\n") {
		d.log.print(client.LevelError, line)
	}
}

// failuresSince returns the error of a reload that is in force, but has not wholly worked.
func (d *daemon) failuresSince(ctx context.Context, mark int) error {
	var hooks, changes error
	if err := d.do(ctx, func() { hooks, changes = d.engine.Failures(mark) }); err != nil || hooks == nil && changes == nil {
		return err
	}
	if changes == nil {
		return errors.New(control.OnlyHooksFailed + hooks.Error())
	}
	return fmt.Errorf("the new configuration is in force, but not all of it has worked:\n%w", errors.Join(hooks, changes))
}
