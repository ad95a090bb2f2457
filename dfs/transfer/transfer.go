// Package transfer moves pieces between machines, over a node's data port.
package transfer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"

	"github.com/motley/motley/dfs"
	"github.com/motley/motley/dfs/store"
	"github.com/motley/motley/internal/auth"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/internal/peer"
)

const route = "/v1/pieces/"

// A Client reads and writes pieces on any node.
type Client struct {
	Peers *peer.Client

	// On a node, its own pieces need no connection, and those in its rack are read first.
	Self  peer.ID
	Local *store.Store
	Meter *peer.Meter
}

func (c Client) isLocal(p layout.Piece) bool { return c.Local != nil && p.Node.ID == c.Self }

// Cost ranks the pieces to read from.
func (c Client) Cost(p layout.Piece) int {
	switch {
	case p.Doubtful || c.Peers.Suspect(p.Node.ID):
		return dfs.DoubtfulCost
	case c.isLocal(p):
		return dfs.LocalCost
	case c.Meter != nil && p.Node.Rack == c.Meter.Rack:
		return dfs.InRackCost
	}
	return dfs.RemoteCost
}

// Read returns a range of a piece's block.
func (c Client) Read(ctx context.Context, p layout.Piece, offset, size int64) (r io.ReadCloser, err error) {
	if !c.isLocal(p) {
		r, err = c.Peers.Do(ctx, p.Node, http.MethodGet, fmt.Sprintf("%s%s?offset=%d&size=%d", route, p.ID, offset, size), nil, 0)
		r = c.Meter.Count(p.Node, r)
	} else if r, err = c.Local.Read(p.ID, offset, size); err != nil {
		err = p.Node.Blame(err)
	}
	return blamed{r, p.Node}, err
}

// A blamed stream names its node when it fails.
type blamed struct {
	io.ReadCloser
	node peer.Peer
}

func (b blamed) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the transfer broke off; the piece may be damaged")
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = b.node.Blame(err)
	}
	return n, err
}

// Write stores a piece, and returns the checksum of what its node has synced.
func (c Client) Write(ctx context.Context, p layout.Piece, block io.Reader, size int64) (checksum uint32, err error) {
	if c.isLocal(p) {
		checksum, err = c.Local.Write(p.ID, block, size)
	} else {
		var answer io.ReadCloser
		if answer, err = c.Peers.Do(ctx, p.Node, http.MethodPut, route+string(p.ID), block, size); err != nil {
			return 0, err
		}
		defer answer.Close()
		_, err = fmt.Fscanln(answer, &checksum)
	}
	if err != nil {
		return 0, p.Node.Blame(err)
	}
	return checksum, nil
}

// Serve adds the routes of s to mux.
func Serve(mux *http.ServeMux, gate *peer.Gate, s *store.Store) {
	piece := func(r *http.Request) string { return r.PathValue("id") }
	intent := func(r *http.Request) string {
		if id := layout.PieceID(piece(r)); id.Valid() {
			return string(id.Intent())
		}
		return ""
	}
	mux.Handle("GET "+route+"{id}", gate.Guard(auth.ReadPiece, piece, func(w http.ResponseWriter, r *http.Request) {
		offset, offsetErr := strconv.ParseInt(r.FormValue("offset"), 10, 64)
		size, sizeErr := strconv.ParseInt(r.FormValue("size"), 10, 64)
		if err := errors.Join(offsetErr, sizeErr); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		block, err := s.Read(layout.PieceID(piece(r)), offset, size)
		if err != nil {
			fail(w, err)
			return
		}
		defer block.Close()
		// Once the length is promised, a client notices if the body stops short.
		w.Header().Set("Content-Length", strconv.FormatInt(size, 10))
		w.Header().Set("Content-Type", "application/octet-stream")
		if n, err := io.Copy(struct{ io.Writer }{w}, block); err != nil && n == 0 {
			fail(w, err)
		}
	}))
	mux.Handle("PUT "+route+"{id}", gate.Guard(auth.WritePieces, intent, func(w http.ResponseWriter, r *http.Request) {
		checksum, err := s.Write(layout.PieceID(piece(r)), r.Body, r.ContentLength)
		if err != nil {
			// A client that is still sending would see a broken connection, and not why.
			_, _ = io.CopyN(io.Discard, r.Body, layout.MaxBlockSize)
			fail(w, err)
			return
		}
		fmt.Fprintln(w, checksum)
	}))
}

func fail(w http.ResponseWriter, err error) {
	status := http.StatusInternalServerError
	switch {
	case errors.Is(err, store.ErrMissing):
		status = http.StatusNotFound
	case errors.Is(err, store.ErrFull):
		status = http.StatusInsufficientStorage
	}
	http.Error(w, err.Error(), status)
}
