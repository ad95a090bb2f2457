package cluster

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/auth"
	"github.com/motley/motley/internal/peer"
	"github.com/motley/motley/manager/catalog"
)

// A caller is who made a call.
type caller struct {
	api.Token
	node    peer.ID // whose key it showed, if any
	address string
	header  http.Header
}

type callerKey struct{}

func (c caller) needs(role api.Role) error {
	switch {
	case c.Role.Includes(role):
		return nil
	case !c.Role.Includes(api.Viewer) && role.Includes(api.Viewer):
		return api.Forbidden("this token is only for joining machines; an admin's is in admin.token, in the manager's folder")
	}
	return api.Forbidden("this needs a token with the role %s, not %s", role, c.Role)
}

func (s *Server) routes() http.Handler {
	config := huma.DefaultConfig("Motley", "1")
	config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", nil // the docs page would load a script from outside
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"token": {}}}
	mux := http.NewServeMux()
	r := router{humago.New(mux, config), s}

	route(r, api.WhoAmI, func(_ context.Context, c caller, _ api.None) (api.Token, error) { return c.Token, nil })
	route(r, api.CreateToken, s.createToken)
	route(r, api.ListTokens, s.listTokens)
	route(r, api.RevokeToken, s.revokeToken)

	route(r, api.SayHello, s.hello)
	route(r, api.GetClusterStatus, s.status)
	route(r, api.ListNodes, s.listNodes)
	route(r, api.SetMode, s.setMode)
	route(r, api.RemoveNode, s.removeNode)

	route(r, api.JoinManagers, s.joinManagers)
	route(r, api.ListManagers, func(context.Context, caller, api.None) (api.Managers, error) {
		return api.Managers{Managers: s.term.Managers()}, nil
	})
	route(r, api.RemoveManager, s.removeManager)
	route(r, api.ConfirmRestore, s.confirmRestore)
	mux.HandleFunc("GET "+api.BackupPath, s.serveBackup)

	route(r, api.ListPools, s.listPools)
	route(r, api.SetPool, s.setPool)
	route(r, api.RemovePool, s.removePool)

	s.routeFiles(r)
	route(r, api.GetSafety, func(context.Context, caller, api.None) (api.Safety, error) { return s.safety(), nil })
	route(r, api.PlanGathering, s.planGathering)
	route(r, api.OpenUpload, s.openUpload)
	route(r, api.Place, s.place)
	route(r, api.CommitUpload, s.commitUpload)
	route(r, api.CloseUpload, s.closeUpload)

	route(r, api.SubmitJob, s.submitJob)
	route(r, api.GetJob, s.getJob)
	route(r, api.ListJobs, s.listJobs)
	route(r, api.JobLogs, s.jobLogs)
	route(r, api.CancelJob, s.cancelJob)
	route(r, api.ReplayJob, s.replayJob)

	route(r, api.SubmitFlow, s.submitFlow)
	route(r, api.GetRun, s.getRun)
	route(r, api.ListRuns, s.listRuns)
	route(r, api.CancelRun, s.cancelRun)
	route(r, api.ReadRelation, s.readRelation)
	route(r, api.Select, s.selectHistory)
	route(r, api.Trace, s.trace)

	route(r, api.GetNode, s.getNode)
	route(r, api.NodeTrend, s.showTrend(s.trends.nodes, nodeNumbers))
	route(r, api.PoolTrend, s.showTrend(s.trends.pools, poolNumbers))
	route(r, api.PoolsLately, s.poolsLately)
	route(r, api.JobTimeline, s.jobTimeline)
	route(r, api.FilesAtRisk, s.filesAtRisk)
	return withDashboard(s.authenticate(mux))
}

type router struct {
	huma.API
	server *Server
}

type body[T any] struct{ Body T }

func route[In, Out any](r router, call api.Call[In, Out], serve func(context.Context, caller, In) (Out, error)) {
	limit := int64(maxSmallBody)
	if call.Role.Includes(api.Viewer) {
		limit = maxLargeBody
	}
	operation := huma.Operation{
		Method: http.MethodPost, Path: call.Path(), OperationID: strings.ReplaceAll(call.Name, "/", "-"),
		Summary: call.Summary, Description: "Role: " + string(call.Role) + ".",
		MaxBodyBytes: limit, BodyReadTimeout: 10 * time.Minute,
		// These are checked before the body is read.
		Middlewares: huma.Middlewares{func(ctx huma.Context, next func(huma.Context)) {
			refusal, refused := errors.AsType[*api.Error](cmp.Or(ctx.Context().Value(callerKey{}).(caller).needs(call.Role), checkSize(ctx, limit)))
			if refused {
				_ = huma.WriteErr(r, ctx, refusal.Status, refusal.Detail)
			} else {
				next(ctx)
			}
		}},
	}
	huma.Register(r, operation, func(ctx context.Context, in *body[In]) (*body[Out], error) {
		out, err := serve(ctx, ctx.Value(callerKey{}).(caller), in.Body)
		if !r.server.term.Shared {
			r.server.copier.Settle(ctx) // so that nothing that an answer shows is lost with this disk
		}
		switch refusal, refused := errors.AsType[*api.Error](err); {
		case errors.Is(context.Cause(ctx), auth.ErrRevoked) && err != nil:
			err = api.Unauthorized("the token has been revoked")
		case errors.Is(err, catalog.ErrClosed) || errors.Is(err, context.Canceled):
			err = api.Unavailable("%v", err)
		case refused:
			err = &api.Error{Status: refusal.Status, Detail: err.Error()}
		case err != nil:
			err = &api.Error{Status: http.StatusInternalServerError, Detail: err.Error()}
		}
		return &body[Out]{out}, err
	})
}
