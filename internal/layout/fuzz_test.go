package layout

import (
	"regexp"
	"strconv"
	"testing"
)

var policySyntax = regexp.MustCompile(`^(?:replica-([1-9]\d?)|rs-([2-9]|[1-9]\d)-([1-9]\d?))$`)

func FuzzPolicies(f *testing.F) {
	for _, text := range []string{"replica-3", "rs-3-2", "rs-1-1", "rs-30-3", "replica-+3", "rs-3-2x"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		width := 0
		for _, digits := range policySyntax.FindStringSubmatch(text) {
			n, _ := strconv.Atoi(digits) // 0 for the whole match, and for an absent part
			width += n
		}
		if Policy(text) == Default {
			width = defaultCopies
		}
		shape, err := Policy(text).Shape(defaultCopies)
		if (err == nil) != (0 < width && width <= maxWidth) || err == nil && shape.Width() != width {
			t.Errorf("got %v, %v", shape, err)
		}
	})
}
