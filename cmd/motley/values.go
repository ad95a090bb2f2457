package main

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// A sizeFlag is a number of bytes, such as 512MiB or 1GB.
type sizeFlag[T int | int64] struct {
	value       *T
	least, most uint64
}

func (sizeFlag[T]) Type() string { return "size" }

func (f sizeFlag[T]) String() string {
	if *f.value == 0 {
		return "0" // which pflag does not show as a default
	}
	return strings.ReplaceAll(humanize.IBytes(uint64(*f.value)), " ", "")
}

func (f sizeFlag[T]) Set(text string) error {
	size, err := humanize.ParseBytes(text)
	switch {
	case err != nil:
		return errors.New("not a size such as 512MiB or 1GB")
	case size < f.least:
		return fmt.Errorf("the least is %s", humanize.IBytes(f.least))
	case size > f.most:
		return fmt.Errorf("the most is %s", humanize.IBytes(f.most))
	}
	*f.value = T(size)
	return nil
}

// A countFlag is a positive number, or zero until it is set.
type countFlag struct {
	value *int
	most  int
}

func (countFlag) Type() string { return "int" }

func (f countFlag) String() string { return strconv.Itoa(*f.value) }

func (f countFlag) Set(text string) error {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > f.most {
		return fmt.Errorf("not a whole number from 1 to %d", f.most)
	}
	*f.value = n
	return nil
}

// A numberFlag is a finite number.
type numberFlag struct{ value *float64 }

func (numberFlag) Type() string { return "number" }

func (f numberFlag) String() string { return fmt.Sprint(*f.value) }

func (f numberFlag) Set(text string) error {
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
		return errors.New("not a number such as 2 or 0.5")
	}
	*f.value = n
	return nil
}

// A limitFlag is a whole number that may be zero.
type limitFlag struct{ value *int }

func (limitFlag) Type() string { return "int" }

func (f limitFlag) String() string { return strconv.Itoa(*f.value) }

func (f limitFlag) Set(text string) (err error) {
	if *f.value, err = strconv.Atoi(text); err != nil || *f.value < 0 {
		return errors.New("not a whole number such as 0 or 8")
	}
	return nil
}
