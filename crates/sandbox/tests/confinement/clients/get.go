// Prints the page at HOST PORT. Built without cgo, it uses Go's own resolver.
package main

import (
	"io"
	"log"
	"net/http"
	"os"
)

func main() {
	response, err := http.Get("http://" + os.Args[1] + ":" + os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	io.Copy(os.Stdout, response.Body)
}
