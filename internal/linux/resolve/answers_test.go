package resolve

import (
	"context"
	"net/netip"
	"testing"
	"time"
)

func TestAnyAnswers(t *testing.T) {
	r := Resolver{Port: serve(t)}
	working, silent := netip.MustParseAddr("127.0.0.1"), netip.MustParseAddr("127.0.0.2")
	if !r.AnyAnswers(t.Context(), []netip.Addr{silent, working}) {
		t.Error("an empty reply from the second server does not count")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if r.AnyAnswers(ctx, []netip.Addr{silent}) {
		t.Error("a silent server counts")
	}
}
