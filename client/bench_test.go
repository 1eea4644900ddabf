package client_test

import (
	"testing"
	"time"

	"github.com/netup/netup/client"
)

// BenchmarkWaitSeesTheDaemonStart measures from just before the daemon listens until Wait returns.
func BenchmarkWaitSeesTheDaemonStart(b *testing.B) {
	var total time.Duration
	for b.Loop() {
		c, done := newClient(b), make(chan error)
		go func() { done <- c.Wait(b.Context(), client.Condition{}, nil) }()
		time.Sleep(30 * time.Millisecond) // so that it has gone to sleep
		started := time.Now()
		server, _ := start(b, c, true)
		if err := <-done; err != nil {
			b.Fatal(err)
		}
		total += time.Since(started)
		server.Close()
	}
	b.ReportMetric(float64(total.Nanoseconds())/float64(b.N), "ns/op")
}
