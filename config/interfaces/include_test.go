package interfaces

import (
	"fmt"
	"testing"
)

func TestSource(t *testing.T) {
	files := memory{
		"/n/d/b": "iface b\nsource ../e/x", "/n/d/a.cfg": "iface a", "/n/d/.swp": "iface hidden", "/n/d/c~": "iface c",
		"/n/e/x": "iface x", "/n/with blank/y": "iface y",
	}
	for main, want := range map[string]string{
		"iface m\nsource d/*\niface z":        "m | a | b | x | c | z",
		"source /n/d/*.cfg /n/e/? # two":      "a | x",
		"source d/[!a]":                       "b | x",
		"source-directory d":                  "b | x",
		"source d/*\nsource-directory /n/d/":  "a | b | x | c",
		`source "with blank/*"`:               "y",
		"source nothing\nsource-directory no": "",
	} {
		files["/n/f"] = main
		expect(t, files.parse(), want)
	}
}

func TestAStanzaEndsWithItsFile(t *testing.T) {
	files := memory{"/n/f": "iface a\nsource g\nmtu 1400", "/n/g": "\nmtu 1300\niface b"}
	c := files.parse()
	expect(t, c, "a | b", `2: error: "mtu 1300" is outside`, `3: error: "mtu 1400" is outside`)
	if got := c.Problems[0].Pos.File; got != "/n/g" {
		t.Errorf("the first fault is in %s", got)
	}
}

func TestSourceFaults(t *testing.T) {
	expect(t, memory{"/n/f": "source g\niface a", "/n/g": "iface b\nsource *"}.parse(), "b | a",
		`2: error: include loop: "/n/f"`, `2: error: include loop: "/n/g"`)
	expect(t, parse("source d/[a"), "", `1: error: source: "d/[a" is not a shell pattern`)
	expect(t, parse("source /*/*/*/*"), "", `1: error: source: "/*/*/*/*" has wildcards in more than 3 parts`)

	chain := memory{"/n/f": "source 1"}
	for i := 1; i <= maxDepth+1; i++ {
		chain[fmt.Sprint("/n/", i)] = fmt.Sprint("source ", i+1)
	}
	expect(t, chain.parse(), "", `1: error: source "33": files include one another more than 32 deep`)
}
