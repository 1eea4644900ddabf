package reason

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// found returns the sorted first groups of a pattern's matches.
func found(pattern, text string) (all []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		all = append(all, match[1])
	}
	slices.Sort(all)
	return all
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestManualListsEveryCode(t *testing.T) {
	for file, heading := range map[string]string{"reason.go": "Reason codes", "alert.go": "Alerts"} {
		_, section, _ := strings.Cut(read(t, "../../../docs/online.md"), "\n## "+heading+"\n")
		section, _, _ = strings.Cut(section, "\n## ")
		firstColumn := strings.Join(found(`(?m)^\| (.*?) \|`, section), " ")
		if diff := cmp.Diff(found(`(?:Code|Alert) = "(.*)"`, read(t, file)), found("`(.*?)`", firstColumn)); diff != "" {
			t.Errorf("%s (-) and docs/online.md (+) differ:\n%s", file, diff)
		}
	}
}
