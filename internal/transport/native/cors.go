package native

import "net/http"

// Preflight answers a browser that asks whether a page may use /sse.
func (h *Handler) Preflight(w http.ResponseWriter, r *http.Request) error {
	if err := h.allowOrigin(w, r); err != nil {
		return err
	}
	w.Header().Set("Access-Control-Allow-Methods", "GET, POST")
	w.Header().Set("Access-Control-Allow-Headers", "Authorization, Cache-Control, Content-Encoding, Content-Type, Last-Event-ID")
	w.Header().Set("Access-Control-Max-Age", "7200")
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// allowOrigin lets the page read the answer, unless its origin is refused.
func (h *Handler) allowOrigin(w http.ResponseWriter, r *http.Request) error {
	header := w.Header()
	header.Set("Vary", "Origin")
	header.Set("X-Content-Type-Options", "nosniff")
	if err := h.checkOrigin(r); err != nil {
		return err
	}
	if origin := r.Header.Get("Origin"); origin != "" {
		header.Set("Access-Control-Allow-Origin", origin)
		header.Set("Access-Control-Allow-Credentials", "true") // for a proxy's cookies; Thump has none
	}
	return nil
}
