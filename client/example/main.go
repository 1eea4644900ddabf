// Command example is the network part of a provisioning agent. It waits until its
// configuration server can be reached, and then fetches once, with no retry loop.
//
//	go run ./client/example http://config.example.org/node.json
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/netup/netup/client"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: example URL")
	}
	if err := provision(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func provision(address string) error {
	target, err := url.Parse(address)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()

	// The daemon need not have started yet.
	var netup client.Client
	err = netup.Wait(ctx, client.Condition{RouteTo: []string{target.Hostname()}}, func(chain []client.Reason) {
		for _, why := range chain {
			log.Printf("waiting: %s %s", why.Link, why.Text)
		}
	})
	if err != nil {
		return fmt.Errorf("no route to %s: %w", target.Hostname(), err)
	}

	// Package net would use the name servers from before the lease, had anything looked a name up by then.
	http.DefaultTransport.(*http.Transport).DialContext = new(client.Dialer).DialContext
	response, err := http.Get(address)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	_, err = io.Copy(os.Stdout, response.Body)
	return err
}
