package config

import (
	"strings"
	"testing"
)

const tunnelKey = "yAnz5TF+lXXJte14tji3zlMNq+hd2rYUIgJBgB3fBmk="

func TestHideSecrets(t *testing.T) {
	for _, c := range []struct {
		text, want string
		key        bool
	}{
		{"[a]\r\n psk = s\r\npsk-flags=1\nPassword=\nid=x", "[a]\r\npsk=<hidden>\r\npsk-flags=1\nPassword=\nid=x", false},
		{"[802-1x]\nidentity=me\n[ipv4]\nmethod=auto\n", "[802-1x]\nidentity=<hidden>\n[ipv4]\nmethod=auto\n", false},
		{"[proxy]\npac-url=http://me:s@192.0.2.1/", "[proxy]\npac-url=<hidden>", false},
		{"# psk=s\n ; old\n[a]\n", "#\n;\n[a]\n", false},
		{"[a]\npsk s\npassword: s=t\n", "[a]\npsk <hidden>\npassword <hidden>\n", false},
		{"[w]\nPrivateKey=s\nPrivateKeyFile=/k\nPublicKey=" + tunnelKey, "[w]\nPrivateKey=<hidden>\nPrivateKeyFile=/k\nPublicKey=" + tunnelKey, true},
		{"[w]\nPrivatKey=" + tunnelKey + "\n" + tunnelKey, "[w]\nPrivatKey=<hidden>\n<hidden>", true},
		{"[wireguard-peer." + tunnelKey + "]\npreshared-key=s", "[wireguard-peer." + tunnelKey + "]\npreshared-key=<hidden>", true},
		{"[w]\nPresharedKey=\\\n# c\n s\\\n t\nMTU=1", "[w]\nPresharedKey=<hidden>\n#\n\n\nMTU=1", true},
		{"-----BEGIN KEY-----\nabc==\n", "<hidden>\n<hidden>\n", false},
		{"\xff\xfe[\x00a\x00]\x00\n\x00p\x00s\x00k\x00=\x00s\x00", "\ufeff[a]\npsk=<hidden>", false},
	} {
		if got, key := hideSecrets(c.text, true); got != c.want || key != c.key {
			t.Errorf("%q gives %q and %v, want %q", c.text, got, key, c.want)
		}
	}
}

func FuzzHideSecrets(f *testing.F) {
	f.Add("[a]\nb=c\\", true)
	f.Fuzz(func(t *testing.T, before string, continues bool) {
		if strings.Contains(before, "hunter2") || strings.HasPrefix(before, "\xff\xfe") || strings.HasPrefix(before, "\xfe\xff") {
			return
		}
		text := before + "\npsk=hunter2\n"
		if got, _ := hideSecrets(text, continues); strings.Contains(got, "hunter2") || strings.Count(got, "\n") != strings.Count(text, "\n") {
			t.Errorf("%q gives %q", text, got)
		}
	})
}
