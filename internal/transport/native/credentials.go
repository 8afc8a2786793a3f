package native

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/session/auth"
)

const subprotocolHeader = "Sec-Websocket-Protocol"

// findToken returns the connection's token, or "".
func findToken(r *http.Request, query url.Values) string {
	for _, line := range r.Header[subprotocolHeader] {
		for offered := range strings.SplitSeq(line, ",") {
			if token, ok := strings.CutPrefix(strings.TrimSpace(offered), "bearer."); ok && token != "" {
				return strings.ReplaceAll(token, "%3D", "=") // a subprotocol cannot hold padding
			}
		}
	}
	// access_token comes last, since it may be meant for a gateway in front.
	return cmp.Or(cmp.Or(query["token"]...), auth.Bearer(r.Header), cmp.Or(query["access_token"]...))
}

// reportUnread tells an anonymous client that it offered a credential where none is read. The
// connection goes on, since the credential may be a proxy's.
func (h *Handler) reportUnread(c *conn, r handshake) {
	place := findUnread(r.Header, r.query)
	if place == "" {
		return
	}
	h.credentialLog.Do(func() { h.Log.Warn("a client is anonymous, because its credential is not read", "place", place) })
	c.sendError(model.Unauthorized.Errorf(`this connection is anonymous, because the credential in %s is not read; `+
		`send a token as the subprotocols "thump.v1, bearer.JWT", as ?token=JWT or as "Authorization: Bearer JWT"`, place), "", nil)
}

// credentialNames are the parameters in which other servers take a credential, in lower case.
var credentialNames = []string{"token", "accesstoken", "access-token", "auth", "authorization", "auth_token", "authtoken", "bearer", "id_token", "jwt"}

// findUnread says where a request that has no token has something like one, or returns "". It never quotes the value.
func findUnread(header http.Header, query url.Values) (place string) {
	if line := header.Get("Authorization"); line != "" && !strings.EqualFold(line, "Bearer") {
		return "the header Authorization"
	}
	if slices.ContainsFunc(header[subprotocolHeader], hasJWT) {
		return "a subprotocol"
	}
	for name, values := range query {
		switch {
		case name == "channel" || strings.HasPrefix(name, "token["):
		case values[0] != "" && slices.ContainsFunc(credentialNames, func(known string) bool { return strings.EqualFold(name, known) }):
			return "the parameter " + name
		case hasJWT(name) || slices.ContainsFunc(values, hasJWT):
			return "the query"
		}
	}
	return ""
}

// hasJWT looks for the start of a JSON object in base64, twice, as in a JWT's header and claims.
func hasJWT(text string) bool {
	_, rest, _ := strings.Cut(text, "eyJ")
	return strings.Contains(rest, ".eyJ")
}
