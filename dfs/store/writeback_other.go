//go:build !linux

package store

import "github.com/motley/motley/internal/durable"

func startWriteback(durable.File) {}
