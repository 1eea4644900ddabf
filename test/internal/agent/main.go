// Command agent is a provisioning agent that looks its server up too early, then waits, and then fetches once.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/netup/netup/client"
)

func main() {
	ctx, host, start := context.Background(), os.Args[1], time.Now()
	http.DefaultTransport.(*http.Transport).DialContext = new(client.Dialer).DialContext
	fmt.Println("before the wait:", netResolves(host))

	check(client.Client{}.Wait(ctx, client.Condition{}, nil))
	response, err := http.Get("http://" + host + "/")
	check(err)
	page, err := io.ReadAll(response.Body)
	check(err)
	addrs, err := client.Resolver{}.LookupHost(ctx, host)
	check(err)
	fmt.Printf("fetched %s\nfirst address %s\n", page, addrs[0])

	// On a busy machine, the five seconds for which package net keeps its files may be over.
	if netResolves(host) && time.Since(start) < 5*time.Second {
		log.Fatal("package net resolves the name too, so this run proves nothing")
	}
}

func netResolves(host string) bool {
	ctx, cancel := context.WithTimeout(context.Background(), 300*time.Millisecond)
	defer cancel()
	_, err := net.DefaultResolver.LookupHost(ctx, host)
	return err == nil
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
