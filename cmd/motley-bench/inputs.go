package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
)

// A generator makes the lines of one kind of input.
type generator struct {
	name  string
	lines int64 // if it is not by size
	// start returns a function that appends the next line, without its LF.
	start func(*rand.Rand) func(line []byte) []byte
}

var (
	zipfText     = generator{name: "zipf", start: zipfLines}
	distinctText = generator{name: "distinct", start: distinctLines}
	sortRecords  = generator{name: "records", start: recordLines}
	csvOrders    = generator{name: "csv", start: csvLines}
	jsonOrders   = generator{name: "json", start: jsonLines}
	documents    = generator{"documents", 25_000, documentLines}
	edges        = generator{"edges", 10 * pages, edgeLines}
)

// file returns the path of g's input of about size bytes, and makes it if an
// earlier run has not.
func (g generator) file(dir string, size int64, seed uint64) (string, error) {
	path := filepath.Join(dir, fmt.Sprintf("%s-%d-%d.txt", g.name, cmp.Or(g.lines, size), seed))
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	f, err := os.Create(path + ".partial")
	if err != nil {
		return "", err
	}
	w, next := bufio.NewWriterSize(f, 1<<20), g.start(rand.New(rand.NewPCG(seed, 0)))
	var line []byte
	for written, lines := int64(0), int64(0); (lines < g.lines || g.lines == 0 && written < size) && err == nil; written, lines = written+int64(len(line)), lines+1 {
		line = append(next(line[:0]), '\n')
		_, err = w.Write(line)
	}
	if err := errors.Join(w.Flush(), f.Sync(), f.Close()); err != nil {
		return "", err
	}
	return path, os.Rename(f.Name(), path)
}

const (
	letters      = "abcdefghijklmnopqrstuvwxyz"
	alphanumeric = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ" + letters
)

func appendRandom(dst []byte, r *rand.Rand, alphabet string, n int) []byte {
	for range n {
		dst = append(dst, alphabet[r.IntN(len(alphabet))])
	}
	return dst
}

// wordLines makes lines of 8 to 16 words.
func wordLines(r *rand.Rand, appendWord func([]byte) []byte) func([]byte) []byte {
	return func(line []byte) []byte {
		for range 8 + r.IntN(9) {
			line = append(appendWord(line), ' ')
		}
		return line[:len(line)-1]
	}
}

// zipfLines draws words by Zipf's law from a vocabulary of a million, in which
// rarer words are longer. A gigabyte holds about 150 million.
func zipfLines(r *rand.Rand) func([]byte) []byte {
	const size = 1_000_000
	vocabulary, seen := make([]string, 0, size), make(map[string]bool, size)
	for len(vocabulary) < size {
		decade := int(math.Log10(float64(len(vocabulary) + 1)))
		if word := string(appendRandom(nil, r, letters, 2+decade+r.IntN(3+decade/3))); !seen[word] {
			vocabulary, seen[word] = append(vocabulary, word), true
		}
	}
	return wordLines(r, func(line []byte) []byte {
		rank := int(math.Exp(r.Float64() * math.Log(size+1)))
		return append(line, vocabulary[min(rank, size)-1]...)
	})
}

// distinctLines never repeats a word.
func distinctLines(r *rand.Rand) func([]byte) []byte {
	const length, words = 8, 26 * 26 * 26 * 26 * 26 * 26 * 26 * 26
	const step = 129_061_421_291 // coprime to words, so every word comes once
	next := r.Uint64N(words)
	return wordLines(r, func(line []byte) []byte {
		next = (next + step) % words
		for i, n := 0, next; i < length; i, n = i+1, n/26 {
			line = append(line, letters[n%26])
		}
		return line
	})
}

// recordLines makes lines of 100 bytes: a key of 10, a tab and a value.
func recordLines(r *rand.Rand) func([]byte) []byte {
	return func(line []byte) []byte {
		line = append(appendRandom(line, r, alphanumeric, 10), '\t')
		return appendRandom(line, r, alphanumeric, 88)
	}
}

// orderFields returns those of a new order, in the order of orderColumns.
func orderFields(r *rand.Rand) []any {
	return []any{
		r.Int64N(1e12), fmt.Sprintf("2026-%02d-%02d", 1+r.IntN(12), 1+r.IntN(28)), appendRandom(nil, r, letters, 4+r.IntN(8)), appendRandom(nil, r, letters, 4+r.IntN(8)),
		r.IntN(1 + r.IntN(5000)), r.IntN(1 + r.IntN(100_000)), 1 + r.IntN(50), 1000 * r.Float64(), r.IntN(2) == 0, appendRandom(nil, r, letters+"   ", r.IntN(40)),
	}
}

const orderColumns = "id,day,customer,city,product,quantity,price,paid,note"

// csvLines makes a header, and then orders with one quoted field.
func csvLines(r *rand.Rand) func([]byte) []byte {
	started := false
	return func(line []byte) []byte {
		if !started {
			started = true
			return append(line, orderColumns...)
		}
		return fmt.Appendf(line, `%d,%s,"%s, %s",city %d,P%d,%d,%.2f,%t,%s`, orderFields(r)...)
	}
}

func jsonLines(r *rand.Rand) func([]byte) []byte {
	return func(line []byte) []byte {
		return fmt.Appendf(line, `{"id":%d,"day":"%s","customer":{"last":"%s","first":"%s"},"city":"city %d","product":"P%d","quantity":%d,"price":%.2f,"paid":%t,"note":"%s"}`, orderFields(r)...)
	}
}

// documentLines makes a name, a tab and about 410 words, of which 300 are different.
func documentLines(r *rand.Rand) func([]byte) []byte {
	sentence, n := zipfLines(r), 0
	return func(line []byte) []byte {
		n++
		line = fmt.Appendf(line, "d%d\t", n)
		for range 14 + r.IntN(41) {
			line = append(sentence(line), ' ')
		}
		return line[:len(line)-1]
	}
}

const pages = 500_000

// edgeLines links a page at random to one that is drawn by a power law.
func edgeLines(r *rand.Rand) func([]byte) []byte {
	names := r.Perm(pages)
	return func(line []byte) []byte {
		return fmt.Appendf(line, "%d\t%d", r.IntN(pages), names[int(pages*math.Pow(r.Float64(), 3))])
	}
}
