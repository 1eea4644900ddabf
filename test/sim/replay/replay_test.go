package replay

import "testing"

func TestNICsAndBridges(t *testing.T) { Seeds(t, 16, false) }
