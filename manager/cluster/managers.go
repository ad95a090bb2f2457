package cluster

import (
	"context"
	"net/http"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/layout"
	"github.com/motley/motley/manager/catalog"
)

func (s *Server) joinManagers(_ context.Context, _ caller, c api.Candidate) (api.Admission, error) {
	for _, n := range s.roster.Members() {
		if n.Up && n.Report.Self.Protocol < 2 {
			return api.Admission{}, api.Conflict("the agent of node %s is too old to follow a change of leader; upgrade every agent first", n.Name)
		}
	}
	admission, err := s.term.Admit(c)
	if err == nil {
		s.Log.Info("manager joined", "manager", admission.Name, "addresses", c.Addresses)
		err = s.writeAdminToken() // with the new addresses
	}
	return admission, err
}

func (s *Server) removeManager(_ context.Context, _ caller, which api.Name) (api.None, error) {
	return api.None{}, s.term.Remove(which.Name)
}

func (s *Server) serveBackup(w http.ResponseWriter, r *http.Request) {
	if err := r.Context().Value(callerKey{}).(caller).needs(api.Admin); err != nil {
		api.Refuse(w, err)
		return
	}
	s.term.ServeBackup(w)
}

func (s *Server) confirmRestore(context.Context, caller, api.None) (api.None, error) {
	err := s.term.Change(func(tx *catalog.Tx) error { tx.ConfirmRestore(); return nil })
	for _, n := range s.roster.Members() {
		for _, shard := range layout.Shards() {
			s.keeper.Recheck(catalog.Shard{Node: n.ID, Name: shard})
		}
	}
	return api.None{}, err
}
