package httpapi

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/thump/thump/internal/format/codec"
	"github.com/thump/thump/internal/model"
)

// Publish is POST /v1/pushes.
func (a *API) Publish(c echo.Context) error {
	body, err := ReadBody(c)
	if err != nil {
		return err
	}
	pushes, isBatch, err := a.Parser.Pushes(body)
	if err != nil {
		return err
	}
	ctx, cancel := begin()
	defer cancel()
	receipts, err := a.Streams.Publish(ctx, pushes...)
	if err != nil {
		return err
	}
	return Answer(c, http.StatusOK, appendAnswers(pushes, isBatch, func(p model.Push, dst []byte) []byte {
		receipt := receipts[0]
		receipts = receipts[1:]
		w := codec.Write(dst).String("id", p.ID)
		if p.List != nil {
			return w.Int("count", len(p.List)).End()
		}
		if !p.Volatile {
			w = w.Cursor("cursor", p.Target, receipt.Position)
		}
		return w.Bool("duplicate", receipt.Duplicate).End()
	}))
}
