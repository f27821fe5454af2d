// Command housing prints the made-up communes of the sample form:
//
//	go run ./examples/housing > examples/housing/communes.csv
package main

import "fmt"

const (
	wilayas  = 69
	communes = 1541
)

func main() {
	fmt.Println("value,wilaya,fr,ar")
	for wilaya := 1; wilaya <= wilayas; wilaya++ {
		count := wilaya*communes/wilayas - (wilaya-1)*communes/wilayas
		for commune := 1; commune <= count; commune++ {
			fmt.Printf("%02d%02d,%02[1]d,Commune fictive %02[1]d%02d,بلدية وهمية %02[1]d%02d\n", wilaya, commune)
		}
	}
}
