package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/motley/motley/internal/layout"
)

// writeAndSync writes size bytes of input to the folder dir as a cluster would: in
// blocks, several at once, each of them synced.
func writeAndSync(input string, size int64, dir string) error {
	src, err := os.Open(input)
	if err != nil {
		return err
	}
	defer src.Close()
	info, err := src.Stat()
	if err = errors.Join(err, os.Mkdir(dir, 0o700)); err != nil {
		return err
	}
	var writes errgroup.Group
	writes.SetLimit(8)
	for done := int64(0); done < size; {
		offset := done % info.Size()
		block := io.NewSectionReader(src, offset, min(layout.MaxBlockSize, size-done, info.Size()-offset))
		path := filepath.Join(dir, fmt.Sprint(done))
		done += block.Size()
		writes.Go(func() error { return save(path, block, true) })
	}
	return writes.Wait()
}

func save(path string, r io.Reader, sync bool) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	if _, err = io.CopyBuffer(struct{ io.Writer }{f}, r, make([]byte, 256<<10)); err == nil && sync {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}

// copyOverHTTPS copies a file through Go's own server and client, on loopback.
func copyOverHTTPS(ctx context.Context, input, output string) error {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, input) }))
	defer server.Close()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, server.URL, nil)
	if err != nil {
		return err
	}
	resp, err := server.Client().Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	return save(output, resp.Body, false)
}
