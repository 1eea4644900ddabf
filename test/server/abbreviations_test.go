package server_test

import (
	"strings"
	"testing"
)

func TestAbbreviationsDoNotCutTheHostOff(t *testing.T) {
	t.Parallel()
	s := online(t, static)
	before := s.Sh(routing)
	for _, c := range []struct{ option, typed, want string }{
		{"address", "addr", `did you mean "address"?`},
		{"gateway", "gw", `did you mean "gateway"?`},
		{"address", "location", "static stanza with no address"},
	} {
		s.Configure(strings.Replace(static, c.option, c.typed, 1))
		result := s.Netup("reload")
		if wantText(t, strings.Join(strings.Fields(result.Stderr), " "), c.want); result.Code == 0 {
			t.Errorf("%s: %v", c.typed, result)
		}
		s.wantOutput(routing, before)
	}
	s.reload(static + " location rack-7\n")
}
