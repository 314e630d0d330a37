//go:build !with_c

// A mode in which the program serves its own HTTP requests, on loopback.
package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
)

func handle(writer http.ResponseWriter, request *http.Request) {
	fmt.Fprint(writer, "hello")
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func serve() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	go http.Serve(listener, http.HandlerFunc(handle))
	together(4, func() {
		for i := 0; i < 25; i++ {
			response, err := http.Get("http://" + listener.Addr().String())
			check(err)
			_, err = io.ReadAll(response.Body)
			check(err)
			check(response.Body.Close())
		}
	})
	fmt.Println("served")
}

func init() {
	modes["serve"] = serve
}
