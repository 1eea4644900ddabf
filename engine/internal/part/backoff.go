package part

import "time"

// BackOff returns the pause after that many failures in a row: 0.1 s, doubling up to a minute.
func BackOff(failures int) time.Duration {
	return min(100*time.Millisecond<<min(failures-1, 16), time.Minute)
}
