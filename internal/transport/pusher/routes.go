package pusher

import (
	"context"
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"

	"github.com/thump/thump/internal/format/codec"
	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/run/batch"
	"github.com/thump/thump/internal/session/auth"
	"github.com/thump/thump/internal/transport/httpapi"
)

// A request is a backend's, with its signature verified.
type request struct {
	ctx   context.Context
	app   *app
	query query
	body  []byte
	name  string // the channel or the user in its path
}

// A handler adds its fields to the answer.
type handler func(r request, answer codec.Writer) (codec.Writer, error)

// AddRoutes adds the HTTP API.
func (s *Server) AddRoutes(e *echo.Echo) {
	e.POST("/apps/:app/events", s.route(s.serve(s.trigger)))
	e.POST("/apps/:app/batch_events", s.route(s.serve(s.triggerBatch)))
	e.GET("/apps/:app/channels", s.route(httpapi.Listing(s.serve(s.listChannels))))
	e.GET("/apps/:app/channels/:name", s.route(s.serve(s.getChannel)))
	e.GET("/apps/:app/channels/:name/users", s.route(httpapi.Listing(s.serve(s.listUsers))))
	e.POST("/apps/:app/users/:name/terminate_connections", s.route(s.serve(s.terminate)))
}

func (s *Server) route(next echo.HandlerFunc) echo.HandlerFunc {
	return s.SignedRoute(func(c echo.Context) (*auth.Key, error) {
		a := s.Apps.byID[c.Param("app")]
		if a == nil {
			return nil, model.NotFound.Errorf("no app has the id %q", model.Excerpt(c.Param("app")))
		}
		if err := a.checkRequest(c.Request(), parseQuery(c.Request())); err != nil {
			return nil, err
		}
		return a.apiKey, nil
	}, next)
}

// serve answers with exactly 200 and an object, since PHP's SDK throws on anything else.
func (s *Server) serve(handle handler) echo.HandlerFunc {
	return func(c echo.Context) (err error) {
		r := request{app: s.Apps.byID[c.Param("app")], query: parseQuery(c.Request())}
		r.name, _ = url.PathUnescape(c.Param("name")) // net/http has refused a malformed path
		if r.body, err = httpapi.ReadBody(c); err != nil {
			return err
		}
		if err := r.query.checkBody(r.body); err != nil {
			return err
		}
		var cancel context.CancelFunc
		r.ctx, cancel = context.WithTimeout(context.Background(), batch.Timeout)
		defer cancel()
		answer, err := handle(r, codec.Write(nil))
		if err != nil {
			return err
		}
		return httpapi.Answer(c, http.StatusOK, answer.End())
	}
}

func (s *Server) terminate(r request, answer codec.Writer) (codec.Writer, error) {
	if err := checkUserID(r.name); err != nil {
		return nil, err
	}
	return answer, s.Revocations.Disconnect(r.ctx, r.app.prefix+r.name, false)
}
