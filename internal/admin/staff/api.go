package staff

import (
	"net/http"

	"github.com/weir/weir/internal/admin"
)

// Route adds the calls, which are all for operators.
func (r *Roster) Route(api *admin.API) {
	api.Handle(admin.Call{Pattern: "GET /api/staff"}, admin.Reply(r.serveList))
	api.Handle(admin.Call{Pattern: "POST /api/staff", Action: "add/added the account {name}"},
		admin.Created(admin.JSON(r.serveAdd)))
	api.Handle(admin.Call{Pattern: "DELETE /api/staff/{name}", Action: "revoke/revoked the account {name}"},
		admin.Reply(r.serveRevoke))
}

func (r *Roster) serveList(request *http.Request) ([]Account, error) {
	return r.List(request.Context())
}

type addRequest struct {
	Name string `json:"name"`
	Role string `json:"role"`
}

type addReply struct {
	Account
	Token string `json:"token"`
}

func (r *Roster) serveAdd(request *http.Request, wanted addRequest) (addReply, error) {
	account, token, err := r.Add(request.Context(), wanted.Name, wanted.Role)
	if err != nil {
		return addReply{}, err
	}
	admin.Fill(request, "name", account.Name+", as "+string(account.Role))
	return addReply{account, token}, nil
}

func (r *Roster) serveRevoke(request *http.Request) (Account, error) {
	return r.Revoke(request.Context(), request.PathValue("name"))
}

// Route adds signing in and out.
func (s *Sessions) Route(api *admin.API) {
	api.Handle(admin.Call{Pattern: "POST /api/sign-in", Role: admin.Viewer, Action: "sign/signed in"},
		admin.Reply(s.serveSignIn))
	api.Handle(admin.Call{Pattern: "POST /api/sign-out", Role: admin.Viewer, Action: "sign/signed out"},
		admin.Reply(s.serveSignOut))
}

type signInReply struct {
	admin.Person
	Session string `json:"session"`
}

func (s *Sessions) serveSignIn(request *http.Request) (signInReply, error) {
	person := admin.Caller(request)
	secret, err := s.Begin(request.Context(), person.Name, admin.TokenOf(request))
	return signInReply{person, secret}, err
}

func (s *Sessions) serveSignOut(request *http.Request) (admin.Person, error) {
	s.End(request.Context(), admin.TokenOf(request))
	return admin.Caller(request), nil
}
