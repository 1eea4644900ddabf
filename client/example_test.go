package client_test

import (
	"context"
	"fmt"
	"log"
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
