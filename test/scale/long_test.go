//go:build long

package scale

import "testing"

func TestTenThousandPlugCycles(t *testing.T) { testPlugCycles(t, 10000) }

func TestFourThousandLinks(t *testing.T) { testManyLinks(t, 4000) }
