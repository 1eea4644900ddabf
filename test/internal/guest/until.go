package guest

import (
	"flag"
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/test/internal/lab"
)

var statePatience = flag.Duration("patience", 3*lab.Patience, "how long to wait for a state of the guest's kernel")

// Until waits for a check to have no complaint, and otherwise fails the test with the last ones.
// It looks less often than lab.Eventually, since a look costs several programs under emulation.
func Until(t *testing.T, what string, complaints func() []string) {
	t.Helper()
	deadline := time.Now().Add(*statePatience)
	for pause := 200 * time.Millisecond; ; pause = min(2*pause, 3*time.Second) {
		late := time.Now().After(deadline)
		list := complaints()
		if len(list) == 0 {
			return
		}
		if late {
			t.Fatalf("%s:\n%s", what, strings.Join(list, "\n"))
		}
		time.Sleep(pause)
	}
}
