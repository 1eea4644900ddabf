package config

import (
	"testing"
	"time"

	"github.com/netup/netup/internal/core/model"
)

func TestCheckInterval(t *testing.T) {
	const stanza, argument = "auto a; iface a inet dhcp; netup-check-interval ", "rd.netup.check-interval="
	for _, c := range []struct {
		file, args string
		want       time.Duration
		errors     int
	}{
		{"iface a inet dhcp", "", 0, 0},
		{stanza + "0.5", "", time.Second / 2, 0},
		{stanza + "3600", "", time.Hour, 0},
		{stanza + "off", "", model.NoChecks, 0},
		{stanza + "5", argument + "off", 5 * time.Second, 0},
		{"iface a inet manual; netup-check-interval 5", "ip=a:dhcp", 5 * time.Second, 0},
		{"iface a inet dhcp", argument + "2", 2 * time.Second, 0},
		{"", "ip=a:dhcp " + argument + "off", model.NoChecks, 0},
		{"", argument + "2", 2 * time.Second, 0},
		{stanza + "0.4", "", 0, 1},
		{stanza + "0", "", 0, 1},
		{stanza + "3601", "", 0, 1},
		{stanza + "5m", "", 0, 1},
		{"", argument + "-1", 0, 1},
	} {
		plan := planOf(c.file, c.args, false)
		if got := plan.Links[len(plan.Links)-1].CheckInterval; got != c.want || len(plan.Errors()) != c.errors {
			t.Errorf("%q with %q: want %v and %d errors, got %v and %q", c.file, c.args, c.want, c.errors, got, plan.Errors())
		}
	}
}
