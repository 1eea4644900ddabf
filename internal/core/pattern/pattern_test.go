package pattern

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

func random(r *rand.Rand, pieces []string, most int) (text string) {
	for range r.IntN(most + 1) {
		text += pieces[r.IntN(len(pieces))]
	}
	return text
}

func TestAgreesWithPackageRegexp(t *testing.T) {
	syntax := strings.Fields(`a a b b A 0 1 - - _ é . . ^ $ | | * * + ? ( ( ) ) ) (a|b) (a*) (|a) (?: (?i) (?i: (?-i) (?s-: (?P<n> (?<> (?=
		[ [ [^ ] ] ] [a-b] [^A] a-b [:alpha:] [[:^digit:]] [[:punct:]] [:no:] { } , {2} {0} {1,} {0,2} {9} {2,1} {01} {1001}
		\ \d \D \w \W \s \S \b \B \A \z \. \- \Q \E \141 \0 \1 \x61 \x{e9} \x{ \t \q`)
	letters := strings.Fields(`a a a a b b A B 0 1 - _ . é É λ { ]`)
	r, matches := rand.New(rand.NewPCG(1, 2)), 0
	for range 30_000 {
		text := random(r, syntax, 6)
		want, wantErr := regexp.Compile(text)
		got, err := Compile(text)
		if (err == nil) != (wantErr == nil) {
			t.Fatalf("%s gives %v, want %v", text, err, wantErr)
		}
		if err != nil {
			continue
		}
		want.Longest()
		for range 30 {
			name := random(r, letters, 4)
			at := want.FindStringIndex(name)
			whole := at != nil && at[1]-at[0] == len(name)
			if got.MatchString(name) != whole {
				t.Fatalf("%s on %q: want %v", text, name, whole)
			}
			if whole {
				matches++
			}
		}
	}
	if matches < 10_000 {
		t.Errorf("only %d names matched", matches)
	}
}

func TestUnicodeClassIsRefusedWithTheFix(t *testing.T) {
	for _, text := range []string{`\p{Greek}+`, `eth\PL`, `[\p{Lu}0-9]`} {
		if _, err := Compile(text); err == nil || !strings.Contains(err.Error(), "list the letters") {
			t.Errorf("%s gives %v", text, err)
		}
	}
}

func TestDeepNestingEnds(t *testing.T) {
	p, err := Compile(strings.Repeat("(", 60) + "a" + strings.Repeat(")*", 60) + "b")
	if name := strings.Repeat("a", 14); err != nil || p.MatchString(name) || !p.MatchString(name+"b") {
		t.Errorf("wrong result, or %v", err)
	}
}
