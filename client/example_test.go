package client_test

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/http"
	"time"

	"github.com/netup/netup/client"
)

func ExampleClient_Wait() {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	err := client.Client{}.Wait(ctx, client.Condition{Connect: "config.example.org:443"}, func(why []client.Reason) {
		log.Printf("waiting: %v", why)
	})
	if err != nil {
		fmt.Println("no network:", err)
		return
	}
	fmt.Println("the first fetch will work")
}

func ExampleDialer() {
	dialer := &client.Dialer{Dialer: net.Dialer{Timeout: 30 * time.Second}}
	http.DefaultTransport.(*http.Transport).DialContext = dialer.DialContext

	if err := (client.Client{}).Wait(context.Background(), client.Condition{}, nil); err != nil {
		log.Fatal(err)
	}
	response, err := http.Get("https://config.example.org/node.json")
	if err != nil {
		log.Fatal(err)
	}
	defer response.Body.Close()
	fmt.Println(response.Status)
}
