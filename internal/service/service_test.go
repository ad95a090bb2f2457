package service

import (
	"net"
	"testing"
)

func TestWithPort(t *testing.T) {
	everywhere, here := &net.TCPAddr{IP: net.IPv6unspecified, Port: 7}, &net.TCPAddr{IP: net.IPv4(10, 0, 0, 1), Port: 7}
	for _, c := range [][2]string{
		{WithPort("", everywhere), ":7"},
		{WithPort("", here), "10.0.0.1:7"},
		{WithPort("host", here), "host:7"},
		{WithPort("host:8", here), "host:8"},
		{WithPort("fd00::1", everywhere), "[fd00::1]:7"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}
