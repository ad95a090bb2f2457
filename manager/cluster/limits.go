package cluster

import (
	"fmt"
	"net/http"
	"strconv"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"golang.org/x/time/rate"

	"github.com/motley/motley/internal/api"
)

// The limits on a request's body. The larger is for those who may list a million files in one.
const maxSmallBody, maxLargeBody = 1 << 20, 256 << 20

// DefaultCallRate is several times what an upload of tiny files makes.
const DefaultCallRate = 10_000

// callLimits keeps one caller from crowding out the others. The zero value is ready.
type callLimits struct{ byHolder sync.Map }

func (l *callLimits) allow(holder string, perSecond int) bool {
	limiter, known := l.byHolder.Load(holder)
	if !known {
		limiter, _ = l.byHolder.LoadOrStore(holder, rate.NewLimiter(rate.Limit(perSecond), perSecond))
	}
	return limiter.(*rate.Limiter).Allow()
}

// checkSize refuses a body by the length that it declares, so that none of it need be read.
func checkSize(ctx huma.Context, limit int64) error {
	if size, _ := strconv.ParseInt(ctx.Header("Content-Length"), 10, 64); size > limit {
		return &api.Error{Status: http.StatusRequestEntityTooLarge, Detail: fmt.Sprintf("the request is larger than the limit of %d MiB", limit>>20)}
	}
	return nil
}
