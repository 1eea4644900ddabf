package machineid

import (
	"bytes"
	"crypto/sha256"
	"testing"
)

func TestShortSHA256(t *testing.T) {
	var data []byte
	for len(data) <= 55 {
		if want := sha256.Sum256(data); !bytes.Equal(shortSHA256(data), want[:]) {
			t.Errorf("the sum of %x is %x, want %x", data, shortSHA256(data), want)
		}
		data = append(data, byte(37*len(data)))
	}
}
