package wire

import (
	"reflect"
	"testing"

	"github.com/motley/motley/internal/task"
)

func TestBytesThatAreNotTextSurvive(t *testing.T) {
	sent := Update{Result: &Result{Where: "caf\xe9.txt", Task: task.Result{Stats: task.Stats{Counters: map[string]int64{"\xff": -1}}}}}
	if got, err := Unmarshal[Update](Marshal(sent)); err != nil || !reflect.DeepEqual(got, sent) {
		t.Errorf("got %+v, %v", got.Result, err)
	}
}

func TestOtherVersionsAndCutMessagesAreRefused(t *testing.T) {
	good := Marshal(Update{Report: &Report{}})
	for _, bad := range [][]byte{nil, append([]byte{version + 1}, good[1:]...), good[:len(good)-1]} {
		if _, err := Unmarshal[Update](bad); err == nil {
			t.Errorf("%x was accepted", bad)
		}
	}
}
