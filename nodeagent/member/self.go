package member

import (
	"time"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/version"
	"github.com/motley/motley/internal/walls"
	"github.com/motley/motley/internal/wire"
	"github.com/motley/motley/wasm"
)

// Self describes this agent for each report. It is a variable so that a test can stand
// in for another machine.
var Self = func() wire.Self {
	self := wire.Self{Version: version.String(), Engine: api.Interpreter, Clock: time.Now(), Protocol: api.Protocol, Walls: walls.Available()}
	if wasm.Compiles() {
		self.Engine = api.Compiler
	}
	return self
}
