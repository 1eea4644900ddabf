package kinds

import (
	"testing"

	"github.com/netup/netup/internal/core/kind"
)

// A setting under a key that its kind lacks, or has twice, would be read and then passed over.
func TestEverySpellingHasOneKey(t *testing.T) {
	for _, k := range All() {
		schema, count := k.Schema(), map[string]int{}
		for _, key := range schema.Keys {
			for _, name := range key.Names {
				if count[name]++; count[name] > 1 || key.Kind != schema.Name {
					t.Errorf("%s: the key %s repeats, or belongs to %q", schema.Name, name, key.Kind)
				}
			}
		}
		spelled, ok := k.(kind.Ifupdown)
		if !ok {
			continue
		}
		for _, s := range spelled.Dialect().Spellings {
			if count[s.Key.Names[0]] == 0 || s.Key.Kind != schema.Name {
				t.Errorf("%s gives %s.%s, which %s lacks", s.Option, s.Key.Kind, s.Key.Names[0], schema.Name)
			}
		}
	}
}
