// Smooth forecasts each value of a signal as the mean of the few before it. For each file
// and width it writes a file of forecasts, and prints their mean squared error and that file.
package main

import (
	"bufio"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"
)

func smooth(signal string, width int, target string) (meanError float64, _ error) {
	text, err := os.ReadFile(signal)
	if err != nil {
		return 0, err
	}
	var values []float64
	var forecasts []byte
	var window, squares float64
	for word := range strings.FieldsSeq(string(text)) {
		value, err := strconv.ParseFloat(word, 64)
		if err != nil {
			return 0, fmt.Errorf("%s: %w", signal, err)
		}
		if len(values) > 0 {
			forecast := window / float64(min(len(values), width))
			forecasts, squares = fmt.Appendln(forecasts, forecast), squares+(value-forecast)*(value-forecast)
		}
		if values, window = append(values, value), window+value; len(values) > width {
			window -= values[len(values)-1-width]
		}
	}
	return squares / float64(max(len(values)-1, 1)), os.WriteFile(target, forecasts, 0o600)
}

func main() {
	in := bufio.NewScanner(os.Stdin)
	in.Scan() // a program that makes files is started anew for each tuple
	signal, text, _ := strings.Cut(in.Text(), "\t")
	width, _ := strconv.Atoi(text) // the workflow has checked its type
	const target = "/tmp/forecast.txt"
	meanError, err := smooth(signal, width, target)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v\t%s\n", meanError, target)
}
